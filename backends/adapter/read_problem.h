// Turns a call from the harness into a problem for our own kernels.
#pragma once

#include <opcert/backend.h>

#include <stdexcept>
#include <string_view>

#include "kernels/common/problem.h"

namespace opcert::adapter {

struct InvalidCall : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string_view NameOf(kernels::OpKind op);
// Throws InvalidCall for an empty one.
kernels::Tensor ReadTensor(const opcert_tensor& tensor);
// Throws InvalidCall if the call breaks its op's rules, and kernels::Unsupported for an unknown op.
kernels::Problem ReadProblem(const opcert_call& call);
// Points the problem's tensors at the buffers of this run.
void BindBuffers(const opcert_call& call, kernels::Problem& problem);

}  // namespace opcert::adapter
