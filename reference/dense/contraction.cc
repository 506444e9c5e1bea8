#include "reference/dense/contraction.h"

#include <algorithm>
#include <utility>

// Tiles are arrays of vectors, which targets of unknown width cannot form.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/dense/contraction.cc"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opcert::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Lanes = hn::CappedTag<double, 8>;
// With three vectors a row, the tile fills 32 or 16 registers.
constexpr size_t kTileRows = HWY_MAX_BYTES >= 64 ? 8 : 4;
// A longer sum is taken in stretches, so that a panel stays in the cache however long it is.
constexpr size_t kPanelSteps = 2048;

// A tile of `a`'s rows, broadcast, times a panel of `b`'s rows, one in each lane.
template <size_t kRows, size_t kVectors>
void Tile(const double* a, const int64_t* rows, std::span<const int64_t> steps, const double* panel,
          double* tile) {
  const Lanes d;
  constexpr size_t kLanes = hn::MaxLanes(d);
  hn::Vec<Lanes> sums[kRows][kVectors];
  const double* starts[kRows];
#pragma GCC unroll 8
  for (size_t r = 0; r < kRows; ++r) {
    starts[r] = a + rows[r];
#pragma GCC unroll 3
    for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(d);
  }
  for (const int64_t step : steps) {
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) {
      const auto factor = hn::Set(d, starts[r][step]);
#pragma GCC unroll 3
      for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::MulAdd(factor, hn::Load(d, panel + v * kLanes), sums[r][v]);
      }
    }
    panel += kVectors * kLanes;
  }
#pragma GCC unroll 8
  for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 3
    for (size_t v = 0; v < kVectors; ++v)
      hn::Store(sums[r][v], d, tile + (r * kVectors + v) * kLanes);
  }
}

struct Operand {
  const double* data;
  const Contraction::Side& side;
};

template <size_t kVectors>
void MultiplyPanel(Operand a, Operand b, size_t first, size_t first_step, double* panel,
                   double* out) {
  constexpr size_t kWidth = kVectors * hn::MaxLanes(Lanes());
  const size_t width = std::min(kWidth, b.side.rows.size() - first);
  const int64_t* columns = &b.side.rows[first];
  const size_t steps = std::min(kPanelSteps, b.side.steps.size() - first_step);
  for (size_t k = 0; k < steps; ++k) {
    const double* line = b.data + b.side.steps[first_step + k];
    for (size_t j = 0; j < width; ++j) panel[k * kWidth + j] = line[columns[j]];
    for (size_t j = width; j < kWidth; ++j) panel[k * kWidth + j] = 0;
  }
  HWY_ALIGN double tile[kTileRows * kWidth];
  for (size_t row = 0, height = 0; row < a.side.rows.size(); row += height) {
    height = a.side.rows.size() - row >= kTileRows ? kTileRows : 1;
    const auto multiply = height == 1 ? Tile<1, kVectors> : Tile<kTileRows, kVectors>;
    multiply(a.data, &a.side.rows[row], std::span(a.side.steps).subspan(first_step, steps), panel,
             tile);
    for (size_t j = 0; j < width; ++j) {
      double* column = out + b.side.outputs[first + j];
      for (size_t r = 0; r < height; ++r) {
        double& sum = column[a.side.outputs[row + r]];
        sum = first_step == 0 ? tile[r * kWidth + j] : sum + tile[r * kWidth + j];
      }
    }
  }
}

void MultiplyAll(const Contraction& c, const double* x, const double* w, double* out) {
  constexpr size_t kLanes = hn::MaxLanes(Lanes());
  // Packing is the slow part, so the side with fewer rows is packed if it can fill the lanes.
  const size_t fewer = std::min(c.x.rows.size(), c.w.rows.size());
  const bool pack_w = (c.w.rows.size() == fewer) == (2 * fewer >= kLanes);
  const auto panel =
      hwy::AllocateAligned<double>(std::min(c.x.steps.size(), kPanelSteps) * 3 * kLanes);
  for (const Contraction::Start& start : c.starts) {
    const Operand xs = {x + start.x, c.x};
    const Operand ws = {w + start.w, c.w};
    const Operand& b = pack_w ? ws : xs;
    for (size_t first = 0; first < b.side.rows.size(); first += 3 * kLanes) {
      const size_t left = b.side.rows.size() - first;
      const auto multiply = left > 2 * kLanes ? MultiplyPanel<3>
                            : left > kLanes   ? MultiplyPanel<2>
                                              : MultiplyPanel<1>;
      for (size_t step = 0; step == 0 || step < c.x.steps.size(); step += kPanelSteps) {
        multiply(pack_w ? xs : ws, b, first, step, panel.get(), out + start.out);
      }
    }
  }
}

template <Terms kTerms>
double Dot(const double* x, const double* w, size_t length) {
  const Lanes d;
  constexpr size_t kLanes = hn::MaxLanes(d);
  const auto add = [](auto tag, const double* a, const double* b, auto sum) HWY_ATTR {
    const auto product = hn::LoadU(tag, a) * hn::LoadU(tag, b);
    if constexpr (kTerms == Terms::kSquares) return hn::MulAdd(product, product, sum);
    return sum + (kTerms == Terms::kMagnitudes ? hn::Abs(product) : product);
  };
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  size_t k = 0;
  for (; k + 2 * kLanes <= length; k += 2 * kLanes) {
    even = add(d, x + k, w + k, even);
    odd = add(d, x + k + kLanes, w + k + kLanes, odd);
  }
  const hn::CappedTag<double, 1> one;
  auto tail = hn::Zero(one);
  for (; k < length; ++k) tail = add(one, x + k, w + k, tail);
  return hn::GetLane(hn::SumOfLanes(d, even + odd)) + hn::GetLane(tail);
}

// Lanes run along the sum, and nothing is copied.
void DotAll(const Contraction& c, Terms terms, const double* x, const double* w, double* out) {
  const auto dot = terms == Terms::kProducts     ? Dot<Terms::kProducts>
                   : terms == Terms::kMagnitudes ? Dot<Terms::kMagnitudes>
                                                 : Dot<Terms::kSquares>;
  for (const Contraction::Start& start : c.starts) {
    for (size_t j = 0; j < c.w.rows.size(); ++j) {
      for (size_t i = 0; i < c.x.rows.size(); ++i) {
        out[start.out + c.x.outputs[i] + c.w.outputs[j]] =
            dot(x + start.x + c.x.rows[i], w + start.w + c.w.rows[j], c.x.steps.size());
      }
    }
  }
}

}  // namespace opcert::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opcert {
namespace {

HWY_EXPORT(MultiplyAll);
HWY_EXPORT(DotAll);

// With so few rows, packing would cost more than the products.
bool IsFewLongDots(const Contraction& c) {
  constexpr size_t kFewRows = 8;
  constexpr int64_t kLong = 32;
  const int64_t length = std::ssize(c.x.steps);
  return c.padding.lines.empty() && c.x.rows.size() < kFewRows && length >= kLong &&
         c.x.steps == c.w.steps && c.x.steps == Multiples(length, 1);
}

void MakeFactors(Terms terms, std::vector<double>& values) {
  if (terms == Terms::kMagnitudes) {
    for (double& value : values) value = std::abs(value);
  } else if (terms == Terms::kSquares) {
    for (double& value : values) value *= value;
  }
}

// Returns `values` itself where nothing changes, and else fills `storage`.
const double* Prepare(std::span<const double> values, Terms terms,
                      const Contraction::Padding& padding, std::vector<double>& storage) {
  if (padding.lines.empty()) {
    if (terms == Terms::kProducts) return values.data();
    storage.assign(values.begin(), values.end());
  } else {
    storage.resize(padding.size);
    const size_t length = values.size() / padding.lines.size();
    for (size_t line = 0; line < padding.lines.size(); ++line) {
      std::copy_n(&values[line * length], length, &storage[padding.lines[line]]);
    }
  }
  MakeFactors(terms, storage);
  return storage.data();
}

// Element `at` of `values` once they are spread over the padding.
double Padded(std::span<const double> values, const Contraction::Padding& padding, int64_t at) {
  if (padding.lines.empty()) return values[at];
  const int64_t length = std::ssize(values) / std::ssize(padding.lines);
  const int64_t line = std::ranges::upper_bound(padding.lines, at) - padding.lines.begin() - 1;
  if (line < 0 || at - padding.lines[line] >= length) return 0;
  return values[line * length + at - padding.lines[line]];
}

// Returns the elements of x that `c` reads, in order, and makes `c` read those.
std::vector<double> Gather(std::span<const double> x, Contraction& c) {
  std::vector<double> read;
  read.reserve(c.starts.size() * c.x.rows.size() * c.x.steps.size());
  for (Contraction::Start& start : c.starts) {
    const int64_t first = std::exchange(start.x, std::ssize(read));
    for (const int64_t row : c.x.rows) {
      for (const int64_t step : c.x.steps) read.push_back(Padded(x, c.padding, first + row + step));
    }
  }
  c.x.rows = Multiples(std::ssize(c.x.rows), std::ssize(c.x.steps));
  c.x.steps = Multiples(std::ssize(c.x.steps), 1);
  c.padding = {};
  return read;
}

}  // namespace

void Contract(const Contraction& contraction, Terms terms, std::span<const double> x,
              std::span<const double> w, std::span<double> out) {
  // A wide stride or dilation skips most of x, which is then not worth copying.
  const Contraction::Side& side = contraction.x;
  if (4 * contraction.starts.size() * side.rows.size() * side.steps.size() < x.size()) {
    Contraction dense = contraction;
    const std::vector<double> read = Gather(x, dense);
    return Contract(dense, terms, read, w, out);
  }
  if (IsFewLongDots(contraction)) {
    return HWY_DYNAMIC_DISPATCH(DotAll)(contraction, terms, x.data(), w.data(), out.data());
  }
  std::vector<double> x_storage;
  std::vector<double> w_storage;
  HWY_DYNAMIC_DISPATCH(MultiplyAll)
  (contraction, Prepare(x, terms, contraction.padding, x_storage), Prepare(w, terms, {}, w_storage),
   out.data());
}

std::vector<double> AsFactors(Terms terms, std::span<const double> values) {
  std::vector<double> factors(values.begin(), values.end());
  MakeFactors(terms, factors);
  return factors;
}

Shape Multiples(int64_t count, int64_t step) {
  Shape multiples(count);
  for (int64_t i = 0; i < count; ++i) multiples[i] = i * step;
  return multiples;
}

Shape Sums(const Shape& outer, const Shape& inner) {
  Shape sums;
  sums.reserve(outer.size() * inner.size());
  for (const int64_t a : outer) {
    for (const int64_t b : inner) sums.push_back(a + b);
  }
  return sums;
}

}  // namespace opcert
#endif
