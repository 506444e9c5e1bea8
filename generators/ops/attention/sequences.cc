#include "generators/ops/attention/sequences.h"

#include <algorithm>

#include "generators/data/patterns.h"
#include "generators/draw/sizes.h"
#include "generators/ops/attention/cache.h"

namespace opcert {
namespace {

// As evenly as can be, with the longer parts first.
Shape EvenOffsets(int64_t total, int64_t parts) {
  Shape offsets = {0};
  for (int64_t i = 1; i <= parts; ++i) {
    offsets.push_back(total / parts * i + std::min(i, total % parts));
  }
  return offsets;
}

// Some parts are empty, some have one element as in decoding, and some end at a tile's edge.
Shape MixedOffsets(int64_t total, int64_t parts, Random random) {
  Shape offsets = {0, total};
  for (int64_t i = 1; i < parts; ++i) {
    const int64_t near = offsets[random.Between(0, i)];
    const int64_t step = random.OneIn(4) ? 0 : random.OneIn(2) ? 1 : 8 << random.Between(0, 4);
    const int64_t beside = near + step <= total ? near + step : near - step;
    offsets.push_back(beside >= 0 && random.OneIn(2) ? beside : random.Between(0, total));
  }
  std::ranges::sort(offsets);
  return offsets;
}

Shape Offsets(const Params& params, int64_t total, int64_t parts, std::string_view stream) {
  if (params.Word("spans") == "even") return EvenOffsets(total, parts);
  return MixedOffsets(total, parts, StreamOf(params, stream));
}

// Often at or next to the end of a page.
int64_t MixedLength(int64_t longest, int64_t page_size, Random& random) {
  if (random.OneIn(8)) return std::min(longest, random.Between(0, 2));
  const int64_t any = random.Between(1, longest);
  if (random.OneIn(2)) return any;
  return std::clamp<int64_t>(RoundUpTo(page_size, any) + random.Between(-1, 1), 1, longest);
}

SequencePlace PlaceAmong(const Shape& offsets, int64_t row) {
  const auto start = std::ranges::upper_bound(offsets, row) - 1;
  return {start - offsets.begin(), row - *start};
}

}  // namespace

Key SpansKey() { return WordKey("spans", {"even", "mixed", "unrelated"}); }

Schema PageKeys() {
  return {IntKey("slack", 0, 0), PageOrderKey(), FlagKey("shared_prefix", false)};
}

Sequences::Sequences(const Params& params, const Signature& signature) {
  const Shape& q = signature.inputs[0].shape;
  if (q.size() == 4) {
    query_offsets = EvenOffsets(q[0] * q[1], q[0]);
    key_offsets = EvenOffsets(q[0] * params.Int("keys"), q[0]);
    return;
  }
  query_offsets = params.FindKey("seqs") ? Offsets(params, q[0], params.Int("seqs"), "queries")
                                         : EvenOffsets(q[0], q[0]);
  if (params.FindKey("page_size")) {
    page_size = params.Int("page_size");
    DrawLengths(params);
    HandOutPages(params);
    return;
  }
  // A sequence's keys are its queries' own, and a share of what came before them.
  const int64_t keys = params.Int("keys");
  const bool related = keys >= q[0] && params.Word("spans") == "mixed";
  key_offsets = Offsets(params, related ? keys - q[0] : keys, Count(), "keys");
  for (int64_t s = 0; related && s <= Count(); ++s) key_offsets[s] += query_offsets[s];
}

void Sequences::DrawLengths(const Params& params) {
  const int64_t longest =
      std::max<int64_t>(1, params.Int("max_pages") * page_size - params.Int("slack"));
  const std::string_view spans = params.Word("spans");
  const Shape shares = EvenOffsets(params.Int("pages"), Count());
  Random random = StreamOf(params, "lengths");
  const int64_t full = random.Between(0, Count() - 1);
  key_offsets = {0};
  for (int64_t s = 0; s < Count(); ++s) {
    int64_t length =
        spans == "even" || s == full ? longest : MixedLength(longest, page_size, random);
    if (spans == "mixed") length = std::max(length, std::min(Queries(s), longest));
    // A small cache cuts its sequences short.
    length = std::min(length, (shares[s + 1] - shares[s]) * page_size);
    key_offsets.push_back(key_offsets.back() + length);
  }
}

void Sequences::HandOutPages(const Params& params) {
  const int64_t entries = params.Int("max_pages");
  const Shape order = PagesInOrder(params, params.Int("pages"));
  pages_.resize(order.size());
  // The last page is the likeliest to stay unused, so entries past a length name it.
  page_table.assign(Count() * entries, order.back());
  auto next = order.begin();
  for (int64_t s = 0; s < Count(); ++s) {
    const bool shares = s > 0 && params.Int("shared_prefix");
    const int64_t common = shares ? std::min(Keys(0), Keys(s) - Queries(s)) / page_size : 0;
    for (int64_t entry = 0; entry * page_size < Keys(s); ++entry) {
      page_table[s * entries + entry] = entry < common ? page_table[entry] : *next;
      if (entry >= common) pages_[*next++] = {s, entry * page_size};
    }
  }
}

std::optional<SequencePlace> Sequences::QueryAt(int64_t row) const {
  return PlaceAmong(query_offsets, row);
}

std::optional<SequencePlace> Sequences::KeyAt(int64_t row) const {
  if (page_size == 0) return PlaceAmong(key_offsets, row);
  std::optional<SequencePlace> place = pages_[row / page_size];
  if (!place) return place;
  place->position += row % page_size;
  return place->position < Keys(place->sequence) ? place : std::nullopt;
}

}  // namespace opcert
