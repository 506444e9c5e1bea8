#include "generators/solve/knobs.h"

#include <algorithm>
#include <numeric>

namespace opcert {
namespace {

constexpr int64_t kElementPrice = 12;
constexpr int64_t kPriceless = int64_t{1} << 54;
// Room for a window that grew, whatever its dilation.
constexpr int64_t kWidestDilation = 8;

}  // namespace

void Knob::Set(int64_t value, Params& params) const {
  Shape numbers = std::get<Shape>(params[*key]);
  numbers[axis] = std::clamp(value, key->min, key->max);
  params.Set(key->name, std::move(numbers));
}

bool IsFlag(const Key& key) { return key.kind == Key::Kind::kInt && key.min == 0 && key.max == 1; }

Keys OpKeysOf(const CaseKind& kind) {
  Keys keys;
  for (size_t i = 0; i < kind.op->keys.size(); ++i) keys.push_back(&kind.keys[i]);
  return keys;
}

std::vector<Knob> KnobsOf(const Params& params, const Keys& keys) {
  std::vector<Knob> knobs;
  for (const Key* key : keys) {
    const auto* numbers = std::get_if<Shape>(&params[*key]);
    if (!numbers || IsFlag(*key)) continue;
    for (size_t axis = 0; axis < numbers->size(); ++axis) knobs.push_back({key, axis});
  }
  return knobs;
}

int64_t Price(const Signature& signature) {
  int64_t elements = std::min(signature.InputElements(), kPriceless);
  for (const TensorSpec& output : signature.outputs) {
    elements += std::min(ElementCount(output.shape), kPriceless);
  }
  return std::min(signature.work, kPriceless) + kElementPrice * std::min(elements, kPriceless);
}

bool ForEachTie(const Params& changed, const Turn& turn, const Keys& keys, const Visit& visit) {
  const int64_t from = turn.from;
  const int64_t to = turn.knob.In(changed);
  if (to < 1) return false;
  std::vector<Knob> others = KnobsOf(changed, keys);
  std::erase_if(others,
                [&](const Knob& knob) { return knob == turn.knob || knob.In(changed) < 1; });
  // Tied sizes mostly lie in different keys, and in the last axes.
  std::ranges::reverse(others);
  std::stable_partition(others.begin(), others.end(),
                        [&](const Knob& knob) { return knob.key != turn.knob.key; });
  // A rule gives a knob's new value, which may be the old one.
  const auto apply = [&](std::span<const Knob> knobs, const auto& rule) {
    std::optional<Params> followed;
    for (const Knob& knob : knobs) {
      const int64_t value = rule(knob, knob.In(changed));
      if (value != knob.In(changed))
        knob.Set(value, followed ? *followed : followed.emplace(changed));
    }
    return followed && visit(*followed);
  };
  const auto singly = [&](const auto& rule) {
    return std::ranges::any_of(others, [&](const Knob& knob) { return apply({&knob, 1}, rule); });
  };
  const auto equal = [&](const Knob&, int64_t n) { return n == from ? to : n; };
  const auto scaled = [&](const Knob&, int64_t n) {
    return from > 1 && n % from == 0 ? n / from * to : n;
  };
  const auto divisor = [&](const Knob& knob, int64_t n) {
    return !knob.IsExtent() && from % n == 0 ? std::gcd(n, to) : n;
  };
  const auto multiple = [&](const Knob& knob, int64_t n) {
    return knob.IsExtent() && !turn.knob.IsExtent() ? (n + to - 1) / to * to : n;
  };
  const auto roomier = [&](int64_t times) {
    return [&, times](const Knob& knob, int64_t n) {
      return knob.IsExtent() && !turn.knob.IsExtent() ? n + times * std::abs(to - from) : n;
    };
  };
  const auto least = [&](const Knob& knob, int64_t n) { return knob.IsExtent() ? n : 1; };
  return singly(equal) || singly(divisor) || singly(scaled) || singly(multiple) ||
         apply(others, equal) || apply(others, scaled) || singly(roomier(1)) ||
         singly(roomier(kWidestDilation)) || singly(least);
}

bool ForEachChoice(const Params& changed, const Keys& keys, const Visit& visit) {
  for (const Key* key : keys) {
    std::vector<Setting> values(key->words.begin(), key->words.end());
    if (IsFlag(*key)) values = {Shape{0}, Shape{1}};
    if (!key->required && std::ranges::count(values, key->fallback) == 0) {
      values.insert(values.begin(), key->fallback);
    }
    for (Setting& value : values) {
      if (value == changed[*key]) continue;
      Params chosen = changed;
      chosen.Set(key->name, std::move(value));
      if (visit(chosen)) return true;
    }
  }
  return false;
}

}  // namespace opcert
