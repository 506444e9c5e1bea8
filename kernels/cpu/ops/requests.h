// One maker for each kind of request. Prepare chooses between them.
#pragma once

#include "kernels/cpu/request_kernel.h"

namespace opcert::kernels::cpu {

// Without a maker, a request gets an empty kernel, which the plugin refuses.
template <class Op>
void MakeKernel(Engine& engine, const Op& op) = delete;

RequestKernel MakeKernel(Engine& engine, const BlockProduct& op);
RequestKernel MakeKernel(Engine& engine, const Fp8Product& prepared);
RequestKernel MakeKernel(Engine& engine, const PagedDecode& op);

}  // namespace opcert::kernels::cpu
