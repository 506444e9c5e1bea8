#include "kernels/cpu/request_kernel.h"

#include "kernels/cpu/ops/requests.h"

namespace opcert::kernels::cpu {

RequestKernel Prepare(Engine& engine, const Request& request) {
  return std::visit(
      [&](const auto& op) -> RequestKernel {
        if constexpr (requires { MakeKernel(engine, op); }) {
          return MakeKernel(engine, op);
        } else {
          return {};
        }
      },
      request);
}

}  // namespace opcert::kernels::cpu
