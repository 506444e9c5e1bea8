// Matrix products: B is packed into panels, and the rows of A are read where they lie.
#pragma once

#include <span>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/isa.h"
#include "kernels/cpu/thread_pool.h"

namespace opcert::kernels::cpu {

// A panel's width, and the multiples that a matrix's columns and depth are padded to with zeros.
struct PanelShape {
  int64_t columns, column_step, depth_step;
};

// Several [depth][columns] matrices of 32-bit words, each cut into panels a register tile wide.
class PackedMatrices {
 public:
  explicit PackedMatrices(const Isa& isa) : isa_(isa) {}

  void Reset(int64_t matrices, int64_t depth, int64_t columns) {
    Reset(matrices, depth, columns, {isa_.panel_columns, isa_.lanes, 1});
  }
  void Reset(int64_t matrices, int64_t depth, int64_t columns, const PanelShape& shape);
  // For Multiply alone. Rows of under half a vector lie back to back, since padding one long column
  // to a vector would take 16 times its memory.
  void ResetCompact(int64_t matrices, int64_t depth, int64_t columns);
  // The source is [depth][columns], or [columns][depth] if transposed, with rows `stride` apart.
  void Pack(int64_t matrix, const void* words, int64_t stride, bool transposed);

  int64_t Depth() const { return depth_; }
  int64_t Columns() const { return columns_; }
  int64_t PanelColumns() const { return panel_columns_; }
  bool IsCompact() const { return padded_columns_ < isa_.lanes; }
  // The panel that starts at `column`, from `row` on.
  uint32_t* Panel(int64_t matrix, int64_t column, int64_t row = 0) const {
    return words_.As<uint32_t>() + (matrix * padded_columns_ + column) * padded_depth_ +
           row * Width(column);
  }

 private:
  int64_t Width(int64_t column) const { return std::min(panel_columns_, padded_columns_ - column); }

  const Isa& isa_;
  Buffer words_;
  int64_t depth_ = 0;
  int64_t columns_ = 0;
  int64_t padded_depth_ = 0;
  int64_t padded_columns_ = 0;
  int64_t panel_columns_ = 0;
};

// Where the rows of A start: at the windows of a batch of images, or simply `step` apart. In bytes.
struct RowGrid {
  // The starts of `wanted` rows from `first` on, plus `offset`.
  void Find(int64_t first, int64_t wanted, int64_t offset, const uint8_t** rows) const;
  // Makes one long line of a grid whose rows are all `step` apart.
  void JoinLines() {
    if (row_step == width * step && image_step == height * row_step) width = INT64_MAX;
  }

  const void* origin;
  int64_t count;
  int64_t step;
  int64_t width = INT64_MAX;
  int64_t row_step = 0;
  int64_t height = 1;
  int64_t image_step = 0;
};

inline constexpr int64_t kOneTap[] = {0};

// For each group g, rows of A, g * group_step bytes on, times matrix first_matrix + g. The groups'
// columns lie side by side in y.
struct Gemm {
  Isa::Gemm kernel;
  RowGrid a;
  std::span<const int64_t> taps = kOneTap;
  const PackedMatrices& b;
  int64_t first_matrix = 0;
  int64_t groups = 1;
  int64_t group_step = 0;
  void* y;
  int64_t y_stride;
  int64_t y_size = 4;  // Of an element.
  bool accumulate = false;
  Epilogue epilogue = {};
};

void Multiply(const Gemm& gemm);
void Multiply(const Gemm& gemm, ThreadPool& pool);

}  // namespace opcert::kernels::cpu
