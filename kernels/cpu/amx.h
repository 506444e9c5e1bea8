// Products of u8 and s8 on Intel's AMX tiles. Highway has no op for them, so this is intrinsics.
#pragma once

#include "kernels/cpu/gemm.h"

namespace opcert::kernels::cpu {

// Whether the processor has the tiles and the system can save them.
bool HasAmx();
// Asks the system to let this process use them. Throws std::runtime_error if it will not.
void EnableAmx();

// Two tiles wide, and whole tiles deep.
inline constexpr PanelShape kAmxPanels = {.columns = 32, .column_step = 16, .depth_step = 16};

// Multiply, with B in kAmxPanels and without gemm.kernel. Rows that a tile cannot be loaded from
// are copied to `copies`.
void MultiplyOnAmx(const Gemm& gemm, ThreadPool& pool, Buffer& copies);

}  // namespace opcert::kernels::cpu
