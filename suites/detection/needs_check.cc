#include "suites/detection/needs_check.h"

#include <fmt/core.h>

#include <sstream>

#include "generators/case/case_line.h"
#include "suites/diagnose/where.h"
#include "suites/runner/judge.h"

namespace opcert::detection {
namespace {

constexpr int64_t kCheckSeeds = 12;
constexpr int64_t kSlowCheckSeeds = 2;
constexpr int64_t kSlowCheckElements = 10'000;
constexpr int64_t kFirstCheckSeed = 900'000'000;

// "KEY=A|B", or "A|B NOUN in KEY".
struct StatedNeed {
  StatedNeed(const std::string& text, const Case& test) {
    const size_t space = text.find(' ');
    const size_t equals = text.find('=');
    const bool of_axis = space != std::string::npos;
    key = test.params.FindKey(of_axis ? text.substr(text.rfind(' ') + 1) : text.substr(0, equals));
    std::istringstream list(of_axis ? text.substr(0, space) : text.substr(equals + 1));
    for (std::string value; std::getline(list, value, '|');) values.push_back(value);
    if (!of_axis) return;
    const std::string noun = text.substr(space + 1, text.rfind(" in ") - space - 1);
    const std::vector<std::string_view> nouns = test.Describe().axes;
    const auto named = std::ranges::find(nouns, noun, Plural);
    axis = named != nouns.end() ? named - nouns.begin() : std::stoi(noun.substr(noun.rfind(' ')));
  }

  bool Lists(const Setting& value) const {
    return std::ranges::count(values, ValueText(*key, value));
  }

  bool IsIn(const Case& test) const {
    if (!axis) return Lists(test.params[*key]);
    const Shape& shape = test.params.Ints(key->name);
    return *axis < shape.size() && Lists(Shape{shape[*axis]});
  }

  // Each value that takes it away.
  std::vector<Setting> Without(const Case& test) const {
    std::vector<Setting> others;
    const auto* numbers = std::get_if<Shape>(&test.params[*key]);
    if (key->required && numbers) {
      for (size_t i = 0; i < numbers->size(); ++i) {
        for (const int64_t smaller : {(*numbers)[i] - 1, int64_t{1}}) {
          if (axis.value_or(i) != i || (*numbers)[i] == 1) continue;
          std::get<Shape>(others.emplace_back(*numbers))[i] = smaller;
        }
      }
      return others;
    }
    if (!key->required) others = {key->fallback};
    if (std::ranges::count(test.Definition().keys, key->name, &Key::name)) {
      if (key->kind == Key::Kind::kWord)
        others.insert(others.end(), key->words.begin(), key->words.end());
      if (key->max == 1) others = {Shape{0}, Shape{1}};
    }
    std::erase_if(others, [&](const Setting& value) { return Lists(value); });
    return others;
  }

  const Key* key;
  std::optional<size_t> axis;
  std::vector<std::string> values;
};

std::optional<Case> FailingDraw(Case test, WorkerLink& link) {
  const bool slow = !test.ExpectsRefusal() && test.Describe().InputElements() > kSlowCheckElements;
  for (int64_t i = 0; i < (slow ? kSlowCheckSeeds : kCheckSeeds); ++i) {
    test.params.SetInt("seed", kFirstCheckSeed + 2 * i);
    Trial trial(test);
    if (Check(trial, link).Failed()) return test;
  }
  return std::nullopt;
}

// The line of a case for which the need does not hold.
std::optional<std::string> Counterexample(const std::string& text, const std::string& line,
                                          WorkerLink& link, bool& tested) {
  Case test = ParseCase(line);
  test.values.clear();
  const StatedNeed need(text, test);
  if (!need.IsIn(test)) return line;
  for (const Setting& value : need.Without(test)) {
    Case control = test;
    control.params.Set(need.key->name, value);
    if (!Runnable(control)) continue;
    tested = true;
    if (const std::optional<Case> failing = FailingDraw(control, link)) return CaseLine(*failing);
  }
  return std::nullopt;
}

}  // namespace

void CheckNeeds(const FailureGroup& group, const Variant& variant, NeedsCheck& check) {
  WorkerLink link(variant);
  std::vector<std::string> lines = group.also;
  lines.push_back(group.shrunk);
  for (const std::string& need : group.needs) {
    bool tested = false;
    for (const std::string& line : lines) {
      const std::optional<std::string> against = Counterexample(need, line, link, tested);
      if (!against) continue;
      check.broken.push_back(fmt::format("`{}` does not hold for `{}`", need, *against));
      break;
    }
    ++check.stated;
    check.tested += tested;
  }
}

}  // namespace opcert::detection
