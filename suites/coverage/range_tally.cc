#include "suites/coverage/range_tally.h"

#include <algorithm>

#include "reference/input_error.h"

namespace opcert {
namespace {

int64_t& CountOf(ValueCounts& counts, double value) {
  auto place = std::ranges::lower_bound(counts, value, {}, &ValueCounts::value_type::first);
  if (place == counts.end() || value < place->first) place = counts.insert(place, {value, 0});
  return place->second;
}

int64_t Total(const ValueCounts& counts) {
  int64_t total = 0;
  for (const auto& [value, count] : counts) total += count;
  return total;
}

NumberRange RangeOf(const ValueCounts& counts, bool mergeable) {
  NumberRange range{.least = counts.begin()->first, .most = counts.rbegin()->first};
  int64_t below = (Total(counts) - 1) / 2;
  for (const auto& [value, count] : counts) {
    if (below >= 0) range.median = value;
    below -= count;
    if (!mergeable) continue;
    range.values.push_back(value);
    range.counts.push_back(count);
  }
  return range;
}

}  // namespace

RangeTally::RangeTally(const CaseKind& kind) : op_(kind.op->name) {
  for (const Key& key : kind.keys) {
    // Nearly every case has a seed of its own, and only valid ones are counted.
    if (key.name == "seed" || key.name == "expect") continue;
    KeyTally& tally = keys_.emplace_back(KeyTally{&key, nullptr});
    for (const Field& field : kind.generator.fields) {
      if (field.key.name == key.name && field.value) tally.field = &field;
    }
  }
}

std::vector<ValueCounts>& RangeTally::KeyTally::Places(size_t length) {
  return by_length.try_emplace(length, length).first->second;
}

void RangeTally::Add(const Params& params, const Signature& signature) {
  for (KeyTally& tally : keys_) {
    const Setting* setting = &params[*tally.key];
    Setting implied;
    if (tally.field && std::holds_alternative<std::monostate>(*setting)) {
      implied = tally.field->value(params, signature);
      setting = &implied;
    }
    if (const auto* ints = std::get_if<Shape>(setting)) {
      std::vector<ValueCounts>& places = tally.Places(ints->size());
      for (size_t i = 0; i < places.size(); ++i) {
        ++CountOf(places[i], static_cast<double>((*ints)[i]));
      }
    } else if (const auto* real = std::get_if<double>(setting)) {
      ++CountOf(tally.Places(1)[0], *real);
    } else if (const auto* word = std::get_if<std::string>(setting)) {
      ++tally.worded;
      tally.words.insert(*word);
    }
  }
}

void RangeTally::Add(const KeyRange& shard) {
  const auto tally = std::find_if(keys_.begin(), keys_.end(), [&](const KeyTally& known) {
    return known.key->name == shard.key;
  });
  if (tally == keys_.end()) {
    throw InputError(fmt::format("a report has a range of {}, which {} lacks", shard.key, op_));
  }
  if (!shard.words.empty()) tally->worded += shard.cases;
  tally->words.insert(shard.words.begin(), shard.words.end());
  for (size_t place = 0; place < shard.numbers.size(); ++place) {
    const NumberRange& range = shard.numbers[place];
    if (range.values.empty() || range.values.size() != range.counts.size()) {
      throw InputError(fmt::format("a report's range of {} in {} is damaged", shard.key, op_));
    }
    ValueCounts& counts = tally->Places(shard.numbers.size())[place];
    for (size_t i = 0; i < range.values.size(); ++i) {
      CountOf(counts, range.values[i]) += range.counts[i];
    }
  }
}

void RangeTally::AppendTo(std::vector<KeyRange>& ranges, bool mergeable) const {
  for (const KeyTally& tally : keys_) {
    const std::string& key = tally.key->name;
    for (const auto& [length, places] : tally.by_length) {
      if (length == 0) continue;
      KeyRange& range = ranges.emplace_back(KeyRange{op_, key, Total(places[0])});
      for (const ValueCounts& counts : places) range.numbers.push_back(RangeOf(counts, mergeable));
    }
    if (tally.worded == 0 && !tally.by_length.empty()) continue;
    ranges.push_back({op_, key, tally.worded, {tally.words.begin(), tally.words.end()}});
  }
}

}  // namespace opcert
