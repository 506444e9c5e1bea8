#include "kernels/cpu/decode/streamed_product.h"

namespace opcert::kernels::cpu {
namespace {

// The rows of w that one call of a microkernel reads.
constexpr int64_t kBand = 8;
// The sums that stay in cache while every row of w is added to them.
constexpr int64_t kCachedSums = 64 << 10;
// The columns of the smallest task: whole tiles on every target.
constexpr int64_t kColumnStep = 256;

// A band of rows and the next, which repeat the last row past the end.
class Band {
 public:
  Band(const Tensor& w, int64_t first)
      : w_(w),
        element_bytes_(ElementBits(w.type) / 8),
        count_(std::min(kBand, w.shape[0] - first)) {
    for (int64_t j = 0; j < 2 * kBand; ++j) indices_[j] = std::min(first + j, w.shape[0] - 1);
  }

  int64_t Count() const { return count_; }
  StoredRows From(int64_t element, int64_t row = 0) const {
    return {w_.As<std::byte>() + element * element_bytes_, indices_ + row,
            w_.shape[1] * element_bytes_};
  }
  StoredRows NextFrom(int64_t element) const { return From(element, kBand); }

 private:
  const Tensor& w_;
  int64_t element_bytes_, count_;
  int64_t indices_[2 * kBand];
};

}  // namespace

void AddDotProducts(Engine& engine, const StreamedProduct& p, const BlockScales& scales) {
  const auto dot = engine.decode.RowsOf(p.w.type).dot;
  const int64_t stretch = std::min(scales.depth, p.depth);
  const auto multiply = [&](int64_t begin, int64_t end, int) {
    float sums[kMostStreamedRows * kBand];
    for (int64_t first = begin * kBand; first < end * kBand; first += kBand) {
      const Band band(p.w, first);
      for (int64_t k = 0; k < p.depth; k += stretch) {
        dot({p.x + k, p.rows, p.depth, band.From(k), band.NextFrom(k), band.Count(),
             std::min(stretch, p.depth - k), sums, kBand});
        float scale = scales.At(first, k);
        for (int64_t j = 0; j < band.Count(); ++j) {
          if (scales.filters % kBand != 0) scale = scales.At(first + j, k);
          for (int64_t i = 0; i < p.rows; ++i) {
            p.y[i * p.filters + first + j] += sums[i * kBand + j] * scale;
          }
        }
      }
    }
  };
  engine.pool.Split(DivideUp(p.filters, kBand), p.rows * p.w.Count(), multiply);
}

void AddBlendedRows(Engine& engine, const StreamedProduct& p) {
  const auto blend = engine.decode.RowsOf(p.w.type).blend;
  const int64_t stretch = RoundUp(kCachedSums / p.rows, kColumnStep);
  const auto multiply = [&](int64_t begin, int64_t end, int) {
    const int64_t last = std::min(end * kColumnStep, p.filters);
    for (int64_t column = begin * kColumnStep; column < last; column += stretch) {
      for (int64_t k = 0; k < p.depth; k += kBand) {
        const Band band(p.w, k);
        blend({p.x + k, p.rows, p.depth, band.From(column), band.NextFrom(column), band.Count(),
               std::min(stretch, last - column), p.y + column, p.filters});
      }
    }
  };
  engine.pool.Split(DivideUp(p.filters, kColumnStep), p.rows * p.w.Count(), multiply);
}

void FillWithBias(const float* bias, int64_t rows, int64_t filters, float* y) {
  for (int64_t i = 0; i < rows; ++i, y += filters) {
    bias ? std::copy_n(bias, filters, y) : std::fill_n(y, filters, 0.0F);
  }
}

}  // namespace opcert::kernels::cpu
