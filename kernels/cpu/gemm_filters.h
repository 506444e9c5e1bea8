// Filters packed for a GEMM, in the arithmetic that suits them, and the matching form of the input.
#pragma once

#include "kernels/cpu/filters.h"
#include "kernels/cpu/gemm.h"

namespace opcert::kernels::cpu {

enum class Arithmetic : uint8_t {
  kFloat,
  kDequantized,  // Weight-only, expanded to f32.
  kPairs,        // Both operands as s16, less their zero points.
  kQuads,        // u8 times s8, with the input's zero point folded into the bias.
  kAmx,          // The same, on AMX tiles.
};

class GemmFilters {
 public:
  explicit GemmFilters(const Isa& isa) : isa_(isa), matrices_(isa) {}

  // Each filter is `runs` runs that are contiguous in the input.
  void Pack(const Problem& p, int64_t runs, Workspace& memory);

  Arithmetic Kind() const { return kind_; }
  // Of an input element as the GEMM reads it.
  int64_t InputSize() const { return IsInteger() ? (kind_ == Arithmetic::kPairs ? 2 : 1) : 4; }
  // Whether the GEMM can read an input of the working type where it lies.
  bool ReadsInPlace() const { return in_place_; }
  void ConvertInput(const void* x, int64_t count, void* to) const;
  // The byte that a converted zero is made of.
  int PaddingByte() const;

  // y is channels-last.
  void Apply(const RowGrid& rows, std::span<const int64_t> taps, void* y, ThreadPool& pool);

 private:
  bool IsInteger() const { return kind_ >= Arithmetic::kPairs; }
  template <class T>
  const void* WordsOf(const int16_t* filters, int64_t runs, int64_t run, Workspace& memory) const;
  const void* IntegerWords(const Problem& p, int64_t runs, int64_t run, Workspace& memory);

  const Isa& isa_;
  PackedMatrices matrices_;
  OutputStage output_;
  Buffer row_copies_;
  Arithmetic kind_ = Arithmetic::kFloat;
  Extent extent_{};
  int64_t groups_ = 1;
  bool signed_input_ = false;
  bool in_place_ = true;
  int32_t zero_point_ = 0;
};

}  // namespace opcert::kernels::cpu
