#include "suites/diagnose/needs.h"

#include "generators/case/case_line.h"
#include "generators/shrink/shrink.h"
#include "suites/diagnose/find_cause.h"

namespace opcert {
namespace {

using Necessity = Factor::Necessity;

// A control passes for long enough that the failure itself would have shown so many times.
constexpr int64_t kExpectedFailures = 24;
constexpr int64_t kExpectedSlightFailures = 64;
constexpr int64_t kMostDraws = 192;
constexpr int64_t kRateDraws = 48;
constexpr int64_t kLargerDraws = 6;

// Other keys may have to go with it, as a block size goes with the type of the weights.
std::optional<Case> WithValue(Case test, const Key& key, const Setting& value) {
  test.values.clear();
  test.params.Set(key.name, value);
  if (Runnable(test)) return test;
  Case bare = test;
  for (const Key& other : test.kind->keys) {
    if (&other == &key || other.required || test.params.IsDefault(other)) continue;
    if (other.name == "expect") return std::nullopt;
    Case plainer = test;
    plainer.params.Reset(other.name);
    if (Runnable(plainer)) return plainer;
    if (IsOpKey(test, other)) bare.params.Reset(other.name);
  }
  return Runnable(bare) ? std::optional(bare) : std::nullopt;
}

struct Control {
  std::string value;
  Case test;
};

// The next smaller size that can be run, and 1.
void AddSmaller(Case test, const Knob& knob, const Constraints& where,
                std::vector<Control>& controls) {
  test.values.clear();
  const int64_t size = knob.In(test.params);
  const auto add = [&](int64_t smaller) {
    std::optional<Case> control = WithSize(test, knob, smaller);
    if (!control || !where.Admit(*control)) return false;
    controls.push_back({"smaller", std::move(*control)});
    return true;
  };
  for (int64_t less = 1; less < size - 1; less += less < 32 ? 1 : less) {
    if (add(size - less)) break;
  }
  if (size > 1) add(1);
}

class NeedsTest {
 public:
  NeedsTest(const Specimens& cases, Lab& lab, Cause& cause)
      : cases_(cases), lab_(lab), cause_(cause) {
    if (cause.failed < cause.draws && cause.kind == FailureKind::kMismatch) {
      CountFailures(cases.shaped, Affordable(cases.shaped, 2, kRateDraws), lab, cause);
    }
    const int64_t expected =
        cause.far_off < cause.failed ? kExpectedSlightFailures : kExpectedFailures;
    const int64_t wanted = expected * cause.draws / std::max<int64_t>(cause.failed, 1);
    draws_ = Affordable(cases.shaped, 2, std::min(wanted, kMostDraws));
    // The controls of a rare failure would pass anyway. They can still refute a need.
    can_prove_ =
        cause.failed == cause.draws || draws_ * cause.failed >= kExpectedFailures * cause.draws;
  }

  void Test(Factor& factor) const {
    const Key& key = *cases_.shaped.params.FindKey(factor.key);
    factor.necessity = OnlyGaveValues(factor, key) ? Necessity::kSpare : NecessityOf(factor, key);
    if (factor.necessity == Necessity::kUnproven && factor.given) {
      const auto axis = factor.axis < 0 ? std::nullopt : std::optional<size_t>(factor.axis);
      if (Forces(Where(), cases_.shaped, key, axis)) factor.necessity = Necessity::kForced;
    }
    factor.stated = IsShown(factor, key) &&
                    (factor.necessity == Necessity::kForced ||
                     (factor.necessity == Necessity::kNeeded && OriginalAgrees(factor, key)));
  }

 private:
  const Constraints& Where() const { return lab_.Target().claims.where; }

  // A narrow type may only have drawn a rare value, such as a tie, that fails in any type.
  bool OnlyGaveValues(const Factor& factor, const Key& key) const {
    return factor.role == Factor::Role::kFloatType && factor.given &&
           cases_.shown.params.IsDefault(key);
  }

  // The case without the factor, in each way that there is.
  std::vector<Control> Controls(const Case& test, const Factor& factor, const Key& key) const {
    std::vector<Control> controls;
    if (key.required && Choices(test, key).empty()) {
      const auto* numbers = std::get_if<Shape>(&test.params[key]);
      for (int64_t axis = 0; numbers && axis < std::ssize(*numbers); ++axis) {
        if (factor.axis >= 0 && axis != factor.axis) continue;
        AddSmaller(test, {&key, static_cast<size_t>(axis)}, Where(), controls);
      }
      return controls;
    }
    std::vector<Setting> values;
    if (cause_.kind != FailureKind::kTimeout) values = Choices(test, key);
    std::erase(values, key.fallback);
    if (!key.required) values.insert(values.begin(), key.fallback);
    for (const Setting& value : values) {
      if (value == test.params[key]) continue;
      std::optional<Case> control = WithValue(test, key, value);
      if (control && Where().Admit(*control)) {
        controls.push_back({ValueText(key, value), std::move(*control)});
      }
    }
    return controls;
  }

  // In a larger case, a failure that looks different is more likely another fault.
  bool FailsAlike(const Case& larger) const {
    const Outcome outcome = lab_.FirstFailure(larger, Affordable(larger, 1, kLargerDraws));
    const bool finite = outcome.symptom != Symptom::kNotFinite;
    return outcome.Failed() && outcome.kind == cause_.kind &&
           finite == (cause_.symptom != Symptom::kNotFinite);
  }

  Necessity NecessityOf(Factor& factor, const Key& key) const {
    const bool choice = !Choices(cases_.shaped, key).empty();
    const std::string plain = ValueText(key, key.fallback);
    const auto is_spare = [&] {
      if (!factor.given || !choice) return !factor.fails_with.empty();
      return std::ranges::count(factor.fails_with, plain) > 0;
    };
    // A small case can hide a fault that a setting does not cure, as a bias hides a slight error.
    const std::vector<Control> roomy = factor.role == Factor::Role::kExtent
                                           ? std::vector<Control>()
                                           : Controls(cases_.roomy, factor, key);
    std::vector<std::string> cures;
    for (const Control& control : Controls(cases_.shaped, factor, key)) {
      if (is_spare()) return Necessity::kSpare;
      if (std::ranges::count(factor.fails_with, control.value)) continue;
      const Outcome outcome = lab_.FirstFailure(control.test, draws_);
      const auto larger = std::ranges::find(roomy, control.value, &Control::value);
      if (outcome.Failed() || (larger != roomy.end() && FailsAlike(larger->test))) {
        factor.fails_with.push_back(control.value);
        std::erase(factor.cures, control.value);
      } else if (outcome.Unfaulted()) {
        cures.push_back(control.value);
      }
    }
    if (is_spare()) return Necessity::kSpare;
    if (cures.empty() || !can_prove_) return Necessity::kUnproven;
    if (choice) factor.cures = std::move(cures);
    return Necessity::kNeeded;
  }

  // With its values written out, a case may lose more.
  bool IsShown(const Factor& factor, const Key& key) const {
    const Params& shown = cases_.shown.params;
    const Params& shaped = cases_.shaped.params;
    if (factor.axis < 0) return shown.Has(key.name) && shown[key] == shaped[key];
    const Shape& shape = shown.Ints(key.name);
    return shape.size() == shaped.Ints(key.name).size() && shape[factor.axis] == factor.size;
  }

  // It has the factor too, and does not fail without.
  bool OriginalAgrees(const Factor& factor, const Key& key) const {
    const Case& original = cases_.original;
    if (key.required || !IsOpKey(original, key)) return true;
    const std::string value = ValueText(key, original.params[key]);
    if (!Choices(original, key).empty()) {
      if (value != factor.value && !std::ranges::count(factor.fails_with, value)) return false;
    } else if (original.params.IsDefault(key)) {
      return false;
    }
    return std::ranges::none_of(Controls(original, factor, key), [&](const Control& control) {
      return control.value != factor.value &&
             !std::ranges::count(factor.fails_with, control.value) && FailsAlike(control.test);
    });
  }

  const Specimens& cases_;
  Lab& lab_;
  Cause& cause_;
  int64_t draws_;
  bool can_prove_;
};

}  // namespace

void TestNeeds(const Specimens& cases, const std::function<bool(const Factor&)>& worth, Lab& lab,
               Cause& cause) {
  if (std::ranges::none_of(cause.factors, worth)) return;
  const NeedsTest test(cases, lab, cause);
  for (Factor& factor : cause.factors) {
    if (worth(factor)) test.Test(factor);
  }
}

}  // namespace opcert
