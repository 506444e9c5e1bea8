#include "kernels/cpu/gemm.h"

namespace opcert::kernels::cpu {
namespace {

constexpr int64_t kMostRows = 240;
constexpr int64_t kFewestRows = 24;
constexpr int64_t kCachedWords = 64 << 10;  // A share of a level 2 cache.

// A task is one block of rows, of one group, times one panel.
struct Tasks {
  explicit Tasks(const Gemm& g) : panels(DivideUp(g.b.Columns(), g.b.PanelColumns())) {
    // If B stays in cache, short blocks let A and y stream. If not, tall ones fetch B less often.
    const bool cached = g.groups * g.b.Depth() * g.b.Columns() <= kCachedWords;
    rows = cached ? kFewestRows : kMostRows;
    count = DivideUp(g.a.count, rows) * g.groups * panels;
  }

  int64_t panels, rows, count;
};

void RunTasks(const Gemm& g, const Tasks& tasks, int64_t begin, int64_t end) {
  const uint8_t* rows[kMostRows];
  GemmBlock block{.rows = rows,
                  .taps = g.taps.data(),
                  .tap_count = std::ssize(g.taps),
                  .run = g.b.Depth() / std::ssize(g.taps),
                  .y_stride = g.y_stride,
                  .accumulate = g.accumulate,
                  .compact = g.b.IsCompact()};
  for (int64_t task = begin; task < end;) {
    const int64_t group = task / tasks.panels % g.groups;
    const int64_t first = task / tasks.panels / g.groups * tasks.rows;
    block.row_count = std::min(tasks.rows, g.a.count - first);
    g.a.Find(first, block.row_count, group * g.group_step, rows);
    for (int64_t panel = task % tasks.panels; panel < tasks.panels && task < end; ++panel, ++task) {
      const int64_t column = panel * g.b.PanelColumns();
      const int64_t channel = group * g.b.Columns() + column;
      block.panel = g.b.Panel(g.first_matrix + group, column);
      block.columns = std::min(g.b.PanelColumns(), g.b.Columns() - column);
      block.y = static_cast<uint8_t*>(g.y) + (first * g.y_stride + channel) * g.y_size;
      block.epilogue = g.epilogue.From(channel);
      g.kernel(block);
    }
  }
}

}  // namespace

void RowGrid::Find(int64_t first, int64_t wanted, int64_t offset, const uint8_t** rows) const {
  const RowGrid a = *this;  // A copy, which the stores cannot alias.
  int64_t line = first / a.width;
  int64_t column = first % a.width;
  for (int64_t i = 0; i < wanted; ++line, column = 0) {
    const uint8_t* start = static_cast<const uint8_t*>(a.origin) + offset +
                           line / a.height * a.image_step + line % a.height * a.row_step;
    for (; column < a.width && i < wanted; ++column) rows[i++] = start + column * a.step;
  }
}

void PackedMatrices::Reset(int64_t matrices, int64_t depth, int64_t columns,
                           const PanelShape& shape) {
  depth_ = depth;
  columns_ = columns;
  padded_depth_ = RoundUp(depth, shape.depth_step);
  padded_columns_ = RoundUp(columns, shape.column_step);
  panel_columns_ = shape.columns;
  words_.Reserve<uint32_t>(matrices * padded_depth_ * padded_columns_);
}

void PackedMatrices::ResetCompact(int64_t matrices, int64_t depth, int64_t columns) {
  // The last row's vector reaches into the buffer's slack.
  const int64_t column_step = 2 * columns > isa_.lanes ? isa_.lanes : 1;
  Reset(matrices, depth, columns, {isa_.panel_columns, column_step, 1});
}

void PackedMatrices::Pack(int64_t matrix, const void* words, int64_t stride, bool transposed) {
  const auto* source = static_cast<const uint32_t*>(words);
  for (int64_t column = 0; column < columns_; column += panel_columns_) {
    uint32_t* panel = Panel(matrix, column);
    const int64_t width = Width(column);
    const int64_t used = std::min(width, columns_ - column);
    // Spare lanes are never stored, but stray subnormals in them would be slow.
    if (used < width) std::fill_n(panel, depth_ * width, 0);
    std::fill(panel + depth_ * width, panel + padded_depth_ * width, 0);
    if (transposed) {
      isa_.transpose(source + column * stride, used, depth_, stride, panel, width);
      continue;
    }
    for (int64_t k = 0; k < depth_; ++k) {
      std::memcpy(panel + k * width, source + k * stride + column, used * sizeof *panel);
    }
  }
}

void Multiply(const Gemm& gemm) {
  const Tasks tasks(gemm);
  RunTasks(gemm, tasks, 0, tasks.count);
}

void Multiply(const Gemm& gemm, ThreadPool& pool) {
  const Tasks tasks(gemm);
  pool.Split(tasks.count, gemm.a.count * gemm.groups * gemm.b.Depth() * gemm.b.Columns(),
             [&](int64_t begin, int64_t end, int) { RunTasks(gemm, tasks, begin, end); });
}

}  // namespace opcert::kernels::cpu
