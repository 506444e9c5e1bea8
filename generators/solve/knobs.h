// Knobs: the whole numbers of a case that a search may turn, and how others follow one that moved.
//
// An op does not say which of its numbers are tied. It only refuses a case that breaks a tie, so
// the usual ties are tried in turn: equal sizes, multiples, divisors, and a window within its
// input.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "generators/case/case.h"

namespace opcert {

using Keys = std::vector<const Key*>;

struct Knob {
  int64_t In(const Params& params) const { return std::get<Shape>(params[*key])[axis]; }
  void Set(int64_t value, Params& params) const;
  // The size of a tensor, as opposed to an option such as a stride.
  bool IsExtent() const {
    return (key->required || key->resizable) && key->role == Key::Role::kNone;
  }

  bool operator==(const Knob&) const = default;

  const Key* key;
  size_t axis;
};

bool IsFlag(const Key& key);
// The keys of the op itself, without those of its data and of how it is run.
Keys OpKeysOf(const CaseKind& kind);
std::vector<Knob> KnobsOf(const Params& params, const Keys& keys);

// What it costs to make, run and judge a case, in multiply-adds.
int64_t Price(const Signature& signature);

struct Turn {
  Knob knob;
  int64_t from;
};

using Visit = std::function<bool(const Params& params)>;

// Both visit ways in which `keys` might follow a change that `changed` has, the likeliest first,
// and return true as soon as `visit` does.
bool ForEachTie(const Params& changed, const Turn& turn, const Keys& keys, const Visit& visit);
bool ForEachChoice(const Params& changed, const Keys& keys, const Visit& visit);

template <class Item>
void Shuffle(Dice& dice, std::vector<Item>& items) {
  for (int64_t i = std::ssize(items) - 1; i > 0; --i)
    std::swap(items[i], items[dice.Between(0, i)]);
}

}  // namespace opcert
