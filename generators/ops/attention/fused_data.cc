#include "generators/ops/attention/fused_data.h"

#include <memory>

#include "generators/data/patterns.h"
#include "generators/ops/attention/attention_data.h"
#include "generators/ops/attention/sequences.h"

namespace opcert {
namespace {

constexpr int64_t kSampledElements = 2048;
// No calibration uses more of a type's range than e4m3fn has.
constexpr double kMostSteps = 448;

using Locate = std::optional<SequencePlace> (Sequences::*)(int64_t) const;

int64_t HeadsOf(const TensorSpec& tensor) { return tensor.shape.end()[-2]; }

// The share of `whole` that one sequence has, as [1, head, position, feature].
Tensor BlankPart(const Tensor& whole, int64_t positions) {
  const TensorSpec spec = {
      .name = whole.name,
      .type = Bits(whole.type) > 8 ? whole.type : ElementType::kF16,
      .shape = {1, HeadsOf(whole), std::max<int64_t>(positions, 1), whole.shape.back()}};
  // Empty sequences are no part of the whole's size, so there may be any number of them.
  return BlankTensor(spec, whole.InMemory() && positions > 0);
}

// One part for each sequence. There may be very many, so a tiny one keeps only its elements.
class PartList {
 public:
  void Add(Tensor part) {
    const int64_t count = ElementCount(part.shape);
    entries_.push_back({count, count > kTiny ? tensors_.size() : tiny_.size()});
    if (count > kTiny) return tensors_.push_back(std::move(part));
    tiny_.resize(tiny_.size() + count);
    part.Read(0, std::span(tiny_).last(count));
  }

  int64_t Count() const { return std::ssize(entries_); }
  int64_t Elements(int64_t sequence) const { return entries_[sequence].elements; }
  void Read(int64_t sequence, int64_t first, std::span<double> out) const {
    const auto [elements, place] = entries_[sequence];
    if (elements > kTiny) return tensors_[place].Read(first, out);
    std::copy_n(&tiny_[place + first], out.size(), out.begin());
  }

 private:
  static constexpr int64_t kTiny = 32;

  struct Entry {
    int64_t elements;
    size_t place;
  };

  std::vector<Entry> entries_;
  std::vector<Tensor> tensors_;
  std::vector<double> tiny_;
};

using Parts = std::shared_ptr<PartList>;

// Both sides of where the last query's window begins, and of where the last page does.
Shape EdgesOf(const Params& params, const Sequences& sequences, int64_t s) {
  const int64_t last = sequences.Keys(s) - 1;
  Shape edges;
  const auto add = [&](int64_t first) { edges.insert(edges.end(), {first - 1, first}); };
  if (params.Int("window_left") >= 0) add(last - params.Int("window_left"));
  if (sequences.page_size > 0) add(last - last % sequences.page_size);
  return edges;
}

// Calls visit(row, first feature, elements) for each row that `part` has some of.
template <class Visit>
void ForEachRow(int64_t first, int64_t width, std::span<double> part, Visit visit) {
  for (int64_t row = first / width, feature = first % width; !part.empty(); ++row, feature = 0) {
    const std::span<double> run = part.first(std::min(width - feature, std::ssize(part)));
    visit(row, feature, run);
    part = part.subspan(run.size());
  }
}

// Rows that are of no sequence become `unused`.
void Assemble(const std::shared_ptr<const Sequences>& sequences, Locate locate, const Parts& parts,
              double unused, Tensor& tensor) {
  FillParts(tensor, [=, heads = HeadsOf(tensor), width = tensor.shape.back()](
                        int64_t first, std::span<double> out) {
    ForEachRow(first, width, out, [&](int64_t row, int64_t feature, std::span<double> run) {
      if (const std::optional<SequencePlace> place = (*sequences.*locate)(row / heads)) {
        const int64_t head = row % heads * (parts->Elements(place->sequence) / heads);
        parts->Read(place->sequence, head + place->position * width + feature, run);
      } else {
        std::ranges::fill(run, unused);
      }
    });
  });
}

// Roughly the largest magnitude. Patterns have it at one end or the other.
double ReachOf(const PartList& parts) {
  double reach = 0x1p-8;
  for (int64_t s = 0; s < parts.Count(); ++s) {
    const int64_t count = parts.Elements(s);
    std::vector<double> sample(std::min(count, kSampledElements));
    for (const int64_t first : {int64_t{0}, count - std::ssize(sample)}) {
      parts.Read(s, first, sample);
      reach = std::max(reach, LargestMagnitude(sample));
    }
  }
  return reach;
}

// Scales differ from head to head, and let the values fill most of an 8-bit type.
void FillCache(const Params& params, const std::shared_ptr<const Sequences>& sequences,
               const Parts& parts, Tensor* scales, Tensor& cache) {
  const double reach = ReachOf(*parts);
  const double highest = Highest(cache.type);
  std::vector<double> divisors(HeadsOf(cache), 1);
  if (scales) {
    const double least = Bits(cache.type) > 8 ? 0.75 : reach / std::min(highest, kMostSteps);
    Random random = StreamOf(params, scales->name);
    for (double& divisor : divisors) divisor = RoundNearest(least * random.Real(1, 2), kF32);
    *scales = {TensorSpec(*scales), divisors};
  }
  const std::string_view unused = params.Word("unused");
  // An integer cannot be NaN, and gets the end of its range.
  const double poison = IsFloat(cache.type) ? kNan : kInfinity;
  Assemble(sequences, &Sequences::KeyAt, parts,
           unused == "nan"     ? poison
           : unused == "stale" ? 2 * reach
                               : 0,
           cache);
  if (!scales && Bits(cache.type) > 8) return;
  EditParts(cache, [=, whole = !IsFloat(cache.type), width = cache.shape.back()](
                       int64_t first, std::span<double> part) {
    ForEachRow(first, width, part, [&](int64_t row, int64_t /*feature*/, std::span<double> run) {
      const double gain = 1 / divisors[row % divisors.size()];
      for (double& value : run) {
        value = std::clamp(value * gain, -highest, highest);
        if (whole) value = std::nearbyint(value);
      }
    });
  });
}

void SetNumbers(Tensor* tensor, const Shape& numbers) {
  if (tensor) *tensor = {TensorSpec(*tensor), {numbers.begin(), numbers.end()}};
}

void FillPlaces(const Sequences& sequences, Inputs& inputs) {
  SetNumbers(inputs.Find("q_offsets"), sequences.query_offsets);
  SetNumbers(inputs.Find("k_offsets"), sequences.key_offsets);
  SetNumbers(inputs.Find("page_table"), sequences.page_table);
  Shape lengths;
  for (int64_t s = 0; s < sequences.Count(); ++s) lengths.push_back(sequences.Keys(s));
  SetNumbers(inputs.Find("lengths"), lengths);
}

void FillHeads(const Params& params, Inputs& inputs) {
  if (Tensor* slopes = inputs.Find("slopes")) {
    Random random = StreamOf(params, "slopes");
    FillWith(*slopes, random, [](Random& from) {
      const double power = Pow2(static_cast<int>(from.Between(-10, 0)));
      return power * from.Real(0.5, 1);
    });
  }
  // Around the log-sum-exp of ordinary scores, so that sinks and keys both count.
  if (Tensor* sinks = inputs.Find("sinks")) {
    Random random = StreamOf(params, "sinks");
    FillWith(*sinks, random, [](Random& from) { return from.Real(-3, 6); });
  }
}

}  // namespace

Key UnusedKey() { return WordKey("unused", {"zeros", "stale", "nan"}); }

void FillFusedAttention(const Params& params, const Signature& signature, Inputs& inputs) {
  const auto sequences = std::make_shared<const Sequences>(params, signature);
  const bool paged = sequences->page_size > 0;
  Tensor& q = *inputs.Find("q");
  Tensor& k = *inputs.Find(paged ? "k_cache" : "k");
  Tensor& v = *inputs.Find(paged ? "v_cache" : "v");
  const double given = params.Real("scale");
  const double scale = given > 0 ? given : 1 / std::sqrt(static_cast<double>(q.shape.back()));
  const Parts queries = std::make_shared<PartList>();
  const Parts keys = std::make_shared<PartList>();
  const Parts values = std::make_shared<PartList>();
  for (int64_t s = 0; s < sequences->Count(); ++s) {
    Tensor query = BlankPart(q, sequences->Queries(s));
    Tensor key = BlankPart(k, sequences->Keys(s));
    Tensor value = BlankPart(v, sequences->Keys(s));
    FillAttentionPattern(params, {scale, std::to_string(s), EdgesOf(params, *sequences, s)}, query,
                         key, value);
    queries->Add(std::move(query));
    keys->Add(std::move(key));
    values->Add(std::move(value));
  }
  Assemble(sequences, &Sequences::QueryAt, queries, 0, q);
  if (paged) {
    FillCache(params, sequences, keys, inputs.Find("k_scale"), k);
    FillCache(params, sequences, values, inputs.Find("v_scale"), v);
  } else {
    Assemble(sequences, &Sequences::KeyAt, keys, 0, k);
    Assemble(sequences, &Sequences::KeyAt, values, 0, v);
  }
  FillPlaces(*sequences, inputs);
  FillHeads(params, inputs);
}

}  // namespace opcert
