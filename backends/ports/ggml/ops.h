// The ops that ggml has, each as a builder of its graph.
#pragma once

#include <vector>

#include "backends/ports/ggml/graph.h"

namespace opcert::port::ggml {

struct Op {
  const char* name;
  const char* where;  // What ggml takes of the op, as a constraint, or "". Builders rely on it.
  // Gives the first output, and hands any others to the graph.
  Tensor (*build)(Graph& g, const Call& call);
};

std::vector<Op> AttentionOps();
std::vector<Op> ProductOps();

// Declares how the device multiplies by weights of this type.
void DeclareProduct(const Graph& g, const Call& call, ggml_type weights);

}  // namespace opcert::port::ggml
