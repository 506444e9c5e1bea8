// One maker for each kind of request. Prepare chooses between them.
#pragma once

#include "kernels/cpu/request_kernel.h"

namespace opcert::kernels::cpu {

RequestKernel MakeKernel(Engine& engine, const Elementwise& op);
RequestKernel MakeKernel(Engine& engine, const Reduction& op);
RequestKernel MakeKernel(Engine& engine, const Cumsum& op);
RequestKernel MakeKernel(Engine& engine, const ArgExtreme& op);
RequestKernel MakeKernel(Engine& engine, const TopK& op);
RequestKernel MakeKernel(Engine& engine, const Rope& op);
RequestKernel MakeKernel(Engine& engine, const RopeFromBase& op);
RequestKernel MakeKernel(Engine& engine, const Embedding& op);
RequestKernel MakeKernel(Engine& engine, const CacheAppend& op);

// Without a maker, a request gets an empty kernel, which the plugin refuses.
template <class Op>
void MakeKernel(Engine& engine, const Op& op) = delete;

RequestKernel MakeKernel(Engine& engine, const BlockProduct& op);
RequestKernel MakeKernel(Engine& engine, const Fp8Product& prepared);
RequestKernel MakeKernel(Engine& engine, const PagedDecode& op);

}  // namespace opcert::kernels::cpu
