#include "reference/primitives/movement/pages.h"

#include "reference/bounds/frame.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/source.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

enum Role : uint8_t { kTable, kLengths, kCache };

// One box of the result. Which pages that needs is known only from the data, and a cache may be far
// larger than any sequence. So a region does not have the cache as an operand: it reads the input.
class PagesNode : public Primitive<PagesNode> {
 public:
  PagesNode(Outputs of, Value cache, const Box& box) : cache_(std::move(cache)), start_(box.start) {
    operands = std::move(of);
    shape = box.shape;
    type = cache_.type();
  }

  Record Save() const override {
    Check(operands.size() > kCache, "a region of pages cannot be stored");
    return {"pages"};
  }
  bool OnlySelects() const override { return true; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const Shape& whole = cache_.shape();
    const Tensor* given = in.inputs.Find(InputName(*cache_.get()));
    Check(given && given->shape == whole, "the program's input {} is missing, or has another shape",
          InputName(*cache_.get()));
    const int64_t entries = operands[kTable].size(1);
    std::ranges::fill(out, T(0));
    std::vector<double> row(shape[3]);
    for (int64_t sequence = 0; sequence < shape[0]; ++sequence) {
      const auto length = static_cast<double>(in[kLengths][sequence]);
      Check(length >= 0 && length <= static_cast<double>(entries * whole[1]),
            "the length {} is not from 0 to the {} that a row of the page table holds", length,
            entries * whole[1]);
      const int64_t end = std::min(static_cast<int64_t>(length), start_[2] + shape[2]);
      for (int64_t i = start_[2]; i < end; ++i) {
        const auto page = static_cast<double>(in[kTable][sequence * entries + i / whole[1]]);
        Check(page >= 0 && page < static_cast<double>(whole[0]),
              "the page {} is out of range for a cache of {}", page, whole[0]);
        const int64_t slot = static_cast<int64_t>(page) * whole[1] + i % whole[1];
        for (int64_t head = 0; head < shape[1]; ++head) {
          given->Read((slot * whole[2] + start_[1] + head) * whole[3] + start_[3], row);
          const int64_t to = (sequence * shape[1] + head) * shape[2] + i - start_[2];
          std::ranges::copy(row, out.begin() + to * shape[3]);
        }
      }
    }
  }

  // As with any input, a subnormal may be flushed.
  Errors Bound(Frame& frame) const override {
    const FloatFormat format = FormatOf(type);
    if (!IsFloat(type) || format.IsMini() || frame.declared.keeps_subnormals) return {};
    const double normal = format.Tiny();
    const std::span<const double> values = frame.Values(this);
    const auto subnormal = [normal](double x) { return x != 0 && std::abs(x) < normal; };
    if (std::ranges::none_of(values, subnormal)) return {};
    return EachError(values.size(), [&](size_t i) {
      return subnormal(values[i]) ? Error::Between(values[i], -normal, normal)
                                  : Error::Exact(values[i]);
    });
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    Box within = box;
    for (size_t axis = 0; axis < start_.size(); ++axis) within.start[axis] += start_[axis];
    const auto rows = [&](const Value& of) {
      return slicer(of, Box::Whole(of.shape()).Along(0, box.start[0], box.shape[0]));
    };
    return Apply<PagesNode>(Outputs{rows(operands[kTable]), rows(operands[kLengths])}, cache_,
                            within);
  }

 private:
  Value cache_;
  Shape start_;
};

}  // namespace

Value Pages(const Value& cache, const Value& table, const Value& lengths) {
  Check(cache.rank() == 4 && !InputName(*cache.get()).empty(),
        "a paged cache is an input of [page, slot, head, feature]");
  Check(table.rank() == 2 && lengths.shape() == Shape{table.size(0)},
        "a page table has a row for each length");
  for (const Value& numbers : {table, lengths}) {
    Check(!IsFloat(numbers.type()) && IsGiven(numbers), "pages and lengths are given integers");
  }
  const Shape shape = {table.size(0), cache.size(2), Product({table.size(1), cache.size(1)}),
                       cache.size(3)};
  return Apply<PagesNode>(Outputs{table, lengths, cache}, cache, Box::Whole(shape));
}

std::vector<Loader> PagesLoaders() {
  return {{"pages", 3, 3, [](const Record&, const Outputs& in) {
             return Pages(in[kCache], in[kTable], in[kLengths]);
           }}};
}

}  // namespace opcert
