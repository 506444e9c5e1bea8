// The ops that ggml has, each as a builder of its graph.
#pragma once

#include <string>
#include <vector>

#include "backends/ports/ggml/graph.h"

namespace opcert::port::ggml {

struct Op {
  const char* name;
  std::string where;  // What ggml takes of the op, as a constraint, or "". Builders rely on it.
  // Gives the first output, and hands any others to the graph.
  Tensor (*build)(Graph& g, const Call& call);
};

std::vector<Op> AttentionOps();
std::vector<Op> ElementwiseOps();
std::vector<Op> GradientOps();
std::vector<Op> MovementOps();
std::vector<Op> ProductOps();
std::vector<Op> RecurrentOps();
std::vector<Op> RowOps();
std::vector<Op> VisionOps();

// An attribute as ggml's functions take it.
inline int Small(const Call& call, const char* name, int32_t index = 0) {
  return static_cast<int>(call.Int(name, index));
}

// Applies the attribute `act`, if the op has it.
Tensor Activate(Graph& g, const Call& call, Tensor y);

// ggml reduces rows alone. These lay an axis of the first input along the rows, and put it back.
Tensor AxisToRows(Graph& g, const Call& call, const opcert_tensor& input);
Tensor RowsToAxis(Graph& g, const Call& call, Tensor rows);

// These serve the gradients too.
Tensor Pool2d(Graph& g, const Call& call, Tensor x);
Tensor CrossEntropy(Graph& g, const Call& call, Tensor logits);

// Declares how the device multiplies by weights of this type.
void DeclareProduct(const Graph& g, const Call& call, ggml_type weights);

}  // namespace opcert::port::ggml
