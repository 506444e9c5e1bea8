// embedding and cache_append, which move rows from or to positions that are data.
#include <cstring>

#include "kernels/cpu/ops/requests.h"
#include "kernels/cpu/stream/indices.h"

namespace opcert::kernels::cpu {
namespace {

using stream::Address;

void CopyElements(const Tensor& from, int64_t source, int64_t count, const Tensor& to,
                  int64_t target) {
  std::memcpy(Address(to, target), Address(from, source), count * ElementBits(to.type) / 8);
}

void Run(Engine& engine, const Embedding& op) {
  const int64_t size = op.table.shape[1];
  const auto ids = stream::ReadIndices(engine, op.ids, "ids", 0, op.table.shape[0]);
  engine.pool.Split(std::ssize(ids), op.y.Count(), [&](int64_t begin, int64_t end, int) {
    for (int64_t i = begin; i < end; ++i)
      CopyElements(op.table, ids[i] * size, size, op.y, i * size);
  });
}

// Converts a token's features to a cache's type, after dividing each by its head's scale.
class RowEncoder {
 public:
  RowEncoder(const Engine& engine, const Tensor& x, const Tensor& scales, const Tensor& cache)
      : engine_(engine), x_(x), cache_(cache), size_(x.Count(1)) {
    if (!scales && cache.type != Type::kS8) return;
    divisors_.assign(RoundUp(size_, stream::kMostLanes), 1);
    for (int64_t head = 0; scales && head < x.shape[1]; ++head) {
      std::fill_n(divisors_.begin() + head * x.shape[2], x.shape[2], scales.As<float>()[head]);
    }
  }

  void Encode(int64_t token, int64_t slot) const {
    if (divisors_.empty() && x_.type == cache_.type) {
      return CopyElements(x_, token * size_, size_, cache_, slot * size_);
    }
    stream::Tile<float> x(engine_, x_);
    alignas(64) float row[kPieceSize];
    for (int64_t at = 0; at < size_; at += kPieceSize) {
      const int64_t count = std::min(kPieceSize, size_ - at);
      const float* values = x.Read({token * size_ + at, 1, count}, count);
      std::byte* to = Address(cache_, slot * size_ + at);
      if (cache_.type == Type::kS8) {
        const Affine affine = {&divisors_[at], kZeros.data(), true, true};
        engine_.isa.quantize(values, count, affine, reinterpret_cast<uint8_t*>(to));
        continue;
      }
      if (!divisors_.empty()) {
        engine_.loops.floats.maps[Elementwise::Function::kDiv](values, &divisors_[at], values,
                                                               count, row);
        values = row;
      }
      stream::Store(engine_, values, count, cache_.type, to);
    }
  }

 private:
  static constexpr int64_t kPieceSize = 512;
  static constexpr std::array<int32_t, kPieceSize> kZeros{};

  const Engine& engine_;
  const Tensor &x_, &cache_;
  int64_t size_;
  std::vector<float> divisors_;  // Empty if there is nothing to divide by.
};

void Append(Engine& engine, const std::vector<int64_t>& slots, const Tensor& x,
            const Tensor& scales, const Tensor& cache, const Tensor& out) {
  if (out.data != cache.data) {
    engine.pool.Split(cache.Count(), cache.Count(), [&](int64_t begin, int64_t end, int) {
      CopyElements(cache, begin, end - begin, out, begin);
    });
  }
  const RowEncoder encoder(engine, x, scales, out);
  engine.pool.Split(std::ssize(slots), x.Count(), [&](int64_t begin, int64_t end, int) {
    for (int64_t token = begin; token < end; ++token) {
      if (slots[token] >= 0) encoder.Encode(token, slots[token]);
    }
  });
}

void Run(Engine& engine, const CacheAppend& op) {
  const auto slots = stream::ReadIndices(engine, op.slots, "slots", -1, op.k_cache.Count(0, 2));
  Append(engine, slots, op.k, op.k_scale, op.k_cache, op.k_out);
  Append(engine, slots, op.v, op.v_scale, op.v_cache, op.v_out);
}

}  // namespace

RequestKernel MakeKernel(Engine& engine, const Embedding& /*op*/) {
  return RequestKernel::Of<Embedding>({{"implementation", "gather_rows"}},
                                      [&engine](const Embedding& op) { Run(engine, op); });
}

RequestKernel MakeKernel(Engine& engine, const CacheAppend& /*op*/) {
  return RequestKernel::Of<CacheAppend>({{"implementation", "scatter_rows"}},
                                        [&engine](const CacheAppend& op) { Run(engine, op); });
}

}  // namespace opcert::kernels::cpu
