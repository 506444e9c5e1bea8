#include "kernels/cpu/gemm_filters.h"

#include <numeric>

#include "kernels/cpu/amx.h"

namespace opcert::kernels::cpu {

// Pads each run to whole words with zeros, which cancel whatever follows the run in the input.
template <class T>
const void* GemmFilters::WordsOf(const int16_t* filters, int64_t runs, int64_t run,
                                 Workspace& memory) const {
  const int64_t padded = RoundUp(run, 4 / sizeof(T));
  T* words = memory.Take<T>(extent_.batch * runs * padded);
  for (int64_t i = 0; i < extent_.batch * runs; ++i) {
    std::fill_n(std::copy_n(filters + i * run, run, words + i * padded), padded - run, T{0});
  }
  return words;
}

const void* GemmFilters::IntegerWords(const Problem& p, int64_t runs, int64_t run,
                                      Workspace& memory) {
  signed_input_ = p.x.type == Type::kS8;
  zero_point_ = *p.x_zero_point.As<int32_t>();
  const int16_t* filters = CentredFilters(isa_, p, memory);
  const bool quads = (isa_.amx || isa_.gemm_u8s8) &&
                     std::all_of(filters, filters + p.w.Count(),
                                 [](int16_t w) { return w == static_cast<int8_t>(w); });
  kind_ = !quads ? Arithmetic::kPairs : isa_.amx ? Arithmetic::kAmx : Arithmetic::kQuads;
  in_place_ = quads && !signed_input_ && run % 4 == 0;
  if (!quads) return WordsOf<int16_t>(filters, runs, run, memory);
  for (int64_t f = 0; f < extent_.batch; ++f) {
    const int16_t* filter = filters + f * runs * run;
    // This may wrap round, and the GEMM's sums then wrap back.
    int32_t& bias = output_.IntegerBias()[f];
    bias = static_cast<int32_t>(
        bias - PaddingByte() * std::accumulate(filter, filter + runs * run, int64_t{0}));
  }
  return WordsOf<int8_t>(filters, runs, run, memory);
}

void GemmFilters::Pack(const Problem& p, int64_t runs, Workspace& memory) {
  extent_ = FilterExtent(p);
  groups_ = p.groups;
  output_.Read(p, extent_.batch, memory);
  const int64_t run = extent_.channels * extent_.pixels / runs;
  kind_ = IsFloat(p.w.type) ? Arithmetic::kFloat : Arithmetic::kDequantized;
  const auto* words = static_cast<const uint32_t*>(
      IsFloat(p.x.type) ? FloatFilters(isa_, p, memory) : IntegerWords(p, runs, run, memory));
  const int64_t depth = runs * DivideUp(run * InputSize(), 4);
  const int64_t columns = extent_.batch / groups_;
  if (kind_ == Arithmetic::kAmx) {
    matrices_.Reset(groups_, depth, columns, kAmxPanels);
  } else {
    matrices_.ResetCompact(groups_, depth, columns);
  }
  for (int64_t g = 0; g < groups_; ++g) matrices_.Pack(g, words + g * columns * depth, depth, true);
}

void GemmFilters::ConvertInput(const void* x, int64_t count, void* to) const {
  const auto* bytes = static_cast<const uint8_t*>(x);
  if (kind_ == Arithmetic::kPairs) {
    isa_.centre(bytes, count, signed_input_, zero_point_, static_cast<int16_t*>(to));
  } else if (signed_input_) {
    isa_.flip_signs(bytes, count, static_cast<uint8_t*>(to));
  } else {
    std::memcpy(to, x, count * InputSize());
  }
}

int GemmFilters::PaddingByte() const {
  return kind_ >= Arithmetic::kQuads ? zero_point_ + (signed_input_ ? 128 : 0) : 0;
}

void GemmFilters::Apply(const RowGrid& rows, std::span<const int64_t> taps, void* y,
                        ThreadPool& pool) {
  const Isa::Gemm integer = kind_ == Arithmetic::kPairs ? isa_.gemm_s16 : isa_.gemm_u8s8;
  const Gemm gemm = {.kernel = IsInteger() ? integer : isa_.gemm_f32,
                     .a = rows,
                     .taps = taps,
                     .b = matrices_,
                     .groups = groups_,
                     .group_step = extent_.channels * InputSize(),
                     .y = y,
                     .y_stride = extent_.batch,
                     .y_size = IsInteger() ? 1 : 4,
                     .epilogue = output_.Get()};
  kind_ == Arithmetic::kAmx ? MultiplyOnAmx(gemm, pool, row_copies_) : Multiply(gemm, pool);
}

}  // namespace opcert::kernels::cpu
