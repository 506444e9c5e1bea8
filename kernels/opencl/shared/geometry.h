// Describes tensors and windows to kernels, which index with 32 bits.
#pragma once

#include "kernels/common/problem.h"
#include "kernels/opencl/shared/arguments.h"

namespace opcert::kernels::opencl {

constexpr int64_t CeilDiv(int64_t n, int64_t d) { return (n + d - 1) / d; }
constexpr int64_t RoundUp(int64_t n, int64_t step) { return CeilDiv(n, step) * step; }
constexpr int64_t GroupsFor(int64_t work_items) { return CeilDiv(work_items, kGroupSize); }

// Throws Unsupported if the value does not fit.
int Narrow(int64_t value);
Divisor DivideBy(int64_t value);

// The smallest team with at least this many lanes, up to a whole work-group.
Team TeamOf(int64_t lanes, bool interleaved);
inline int64_t GroupsFor(int64_t teams, Team team) { return GroupsFor(teams << team.log_lanes); }

// Keeps the last two axes of a rank-4 tensor; at other ranks all spatial axes are one row.
// Kernels will take quads from the start of each group of channels.
View ViewOf(const Tensor& tensor, Ref data, int64_t groups = 1);
// Matrices whose rows are pixels and whose columns are channels, or the other way round.
View MatrixView(Ref data, int64_t pixels, int64_t channels, bool transposed);

Window WindowOf(const Problem& problem);
// A window of `taps` columns at each of `columns` positions in a single row.
Window RowWindow(int64_t images, int64_t columns, int64_t taps);
Sites SitesOf(const Window& window, int64_t channels);

}  // namespace opcert::kernels::opencl
