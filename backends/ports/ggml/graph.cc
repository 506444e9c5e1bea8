#include "backends/ports/ggml/graph.h"

#include <ggml-alloc.h>

#include <chrono>
#include <cstdio>
#include <map>

namespace opcert::port::ggml {
namespace {

ggml_type TypeOf(const opcert_tensor& tensor) {
  static const std::map<opcert_type, ggml_type> kTypes = {
      {OPCERT_F32, GGML_TYPE_F32},       {OPCERT_F16, GGML_TYPE_F16},
      {OPCERT_BF16, GGML_TYPE_BF16},     {OPCERT_S8, GGML_TYPE_I8},
      {OPCERT_S32, GGML_TYPE_I32},       {OPCERT_S64, GGML_TYPE_I64},
      {OPCERT_Q4_0, GGML_TYPE_Q4_0},     {OPCERT_Q4_1, GGML_TYPE_Q4_1},
      {OPCERT_Q5_0, GGML_TYPE_Q5_0},     {OPCERT_Q8_0, GGML_TYPE_Q8_0},
      {OPCERT_IQ4_NL, GGML_TYPE_IQ4_NL}, {OPCERT_MXFP4, GGML_TYPE_MXFP4},
      {OPCERT_Q2_K, GGML_TYPE_Q2_K},     {OPCERT_Q3_K, GGML_TYPE_Q3_K},
      {OPCERT_Q4_K, GGML_TYPE_Q4_K},     {OPCERT_Q5_K, GGML_TYPE_Q5_K},
      {OPCERT_Q6_K, GGML_TYPE_Q6_K}};
  Support(kTypes.contains(tensor.type), "ggml lacks this type");
  return kTypes.at(tensor.type);
}

bool IsBookkeeping(Tensor node) {
  return node->op == GGML_OP_NONE || node->op == GGML_OP_VIEW || node->op == GGML_OP_RESHAPE ||
         node->op == GGML_OP_PERMUTE || node->op == GGML_OP_TRANSPOSE;
}

// ggml's indices are s32, and it cannot convert them.
bool IsWidened(Tensor result, const opcert_tensor& output) {
  return result->type == GGML_TYPE_I32 && output.type == OPCERT_S64;
}

}  // namespace

Graph::Graph(const Device& device, bool running)
    : device_(device),
      running_(running),
      context_(ggml_init({kMostTensors * ggml_tensor_overhead() +
                              2 * ggml_graph_overhead_custom(kMostTensors, true),
                          nullptr, true})),
      graph_(ggml_new_graph_custom(*this, kMostTensors, false)),
      one_node_(ggml_new_graph_custom(*this, 1, false)) {}

Tensor Graph::Describe(const opcert_tensor& tensor) {
  Support(tensor.layout != OPCERT_NC4HW4, "ggml has no blocked layout");
  const bool dense = tensor.layout == OPCERT_NCHW && !opcert_is_view(&tensor);
  Support(dense || tensor.rank <= GGML_MAX_DIMS, "ggml has strides for four axes");
  const ggml_type type = TypeOf(tensor);
  Sizes sizes = {1, 1, 1, 1};
  for (int32_t i = 0; i < tensor.rank; ++i) {
    sizes[std::min(i, GGML_MAX_DIMS - 1)] *= tensor.shape[tensor.rank - 1 - i];
  }
  const bool blocks = ggml_is_quantized(type);
  if (blocks) sizes[0] = sizes[0] / opcert_block_bytes(tensor.type) * ggml_blck_size(type);
  Tensor result = ggml_new_tensor(*this, type, GGML_MAX_DIMS, sizes.data());
  if (dense) return result;
  for (int32_t i = blocks ? 1 : 0; i < GGML_MAX_DIMS; ++i) {
    if (sizes[i] > 1) {
      const int64_t stride = tensor.strides[tensor.rank - 1 - i];
      Support(stride > 0, "ggml's views have no stride of 0");
      result->nb[i] = stride * opcert_type_bits(tensor.type) / 8;
    } else if (i > 0) {
      result->nb[i] = result->nb[i - 1] * sizes[i - 1] / (i == 1 ? ggml_blck_size(type) : 1);
    }
  }
  return result;
}

Tensor Graph::Strided(const opcert_tensor& input) {
  return inputs_.emplace_back(Input{Describe(input), input.name, input.constant != 0}).tensor;
}

Tensor Graph::Rows(const opcert_tensor& input) {
  Tensor tensor = Strided(input);
  return ggml_is_contiguous_rows(tensor) ? tensor : ggml_cont(*this, tensor);
}

Tensor Graph::Dense(const opcert_tensor& input) {
  Tensor tensor = Strided(input);
  return input.layout == OPCERT_NCHW && !opcert_is_view(&input) ? tensor : ggml_cont(*this, tensor);
}

Tensor Graph::Floats(const opcert_tensor& input) {
  return input.type == OPCERT_F32 ? Dense(input) : ggml_cast(*this, Strided(input), GGML_TYPE_F32);
}

Tensor Graph::Indices(const opcert_tensor& input) {
  if (input.type == OPCERT_S32) return Dense(input);
  std::vector<int32_t> indices(opcert_count(&Values(input)));
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    indices[i] = static_cast<int32_t>(opcert_load(&input, i));
  }
  return Constant(GGML_TYPE_I32, {std::ssize(indices), 1, 1, 1}, indices);
}

const opcert_tensor& Graph::Values(const opcert_tensor& input) const {
  if (!input.constant && !running_) throw NeedsRun();
  return input;
}

Tensor Graph::ConstantOfBytes(ggml_type type, const Sizes& sizes,
                              std::span<const std::byte> bytes) {
  Tensor tensor = ggml_new_tensor(*this, type, GGML_MAX_DIMS, sizes.data());
  if (ggml_nbytes(tensor) != bytes.size()) throw std::logic_error("a constant has the wrong size");
  return computed_.emplace_back(Computed{tensor, {bytes.begin(), bytes.end()}}).tensor;
}

void Graph::Output(const Call& call, int32_t index, Tensor result) {
  const opcert_tensor& output = call.Output(index);
  if (ggml_nelements(result) != opcert_count(&output)) {
    throw std::runtime_error("ggml's result has " + std::to_string(ggml_nelements(result)) +
                             " elements, and not " + std::to_string(opcert_count(&output)));
  }
  Tensor stored = result;
  const bool own_memory = !result->view_src && result->op != GGML_OP_NONE;
  if (IsWidened(result, output)) {
    stored = result = ggml_cont(*this, result);
  } else if (!own_memory || !ggml_is_contiguous(result) || result->type != TypeOf(output) ||
             output.layout != OPCERT_NCHW || opcert_is_view(&output)) {
    stored = Describe(output);
    result = ggml_cpy(*this, result, stored);
  }
  ggml_set_output(result);
  ggml_build_forward_expand(graph_, result);
  results_.push_back({stored, index});
}

const void* Graph::ConstantData(const Call& call, Tensor tensor) const {
  for (const Input& input : inputs_) {
    if (input.tensor == tensor && input.constant) return call[input.name.c_str()].data;
  }
  for (const Computed& computed : computed_) {
    if (computed.tensor == tensor) return computed.bytes.data();
  }
  return nullptr;
}

void Graph::Repack(const Call& call, Tensor product) {
  Tensor weights = product->src[0];
  const void* data = ConstantData(call, weights);
  if (!data || !ggml_is_contiguous(weights)) return;
  for (ggml_backend_buffer_type_t type : device_.Kind().repackers) {
    if (!TakesWeights(device_.Kind().device, type, product)) continue;
    ggml_backend_buffer_t buffer =
        ggml_backend_buft_alloc_buffer(type, ggml_backend_buft_get_alloc_size(type, weights));
    if (!buffer) throw std::bad_alloc();
    buffers_.emplace_back(buffer);
    ggml_backend_tensor_alloc(buffer, weights, ggml_backend_buffer_get_base(buffer));
    ggml_backend_tensor_set(weights, data, 0, ggml_nbytes(weights));
    return;
  }
}

void Graph::Finish(const Call& call) {
  std::string kernels;
  for (int i = 0; i < ggml_graph_n_nodes(graph_); ++i) {
    Tensor node = ggml_graph_node(graph_, i);
    if (IsBookkeeping(node)) continue;
    std::string kernel = ggml_op_desc(node);
    if (!ggml_backend_supports_op(device_.BackendFor(node), node)) {
      throw Refusal(OPCERT_UNSUPPORTED, "the device does not take this " + kernel);
    }
    if (node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID) {
      Repack(call, node);
      Tensor weights = node->src[0];
      kernel.append(":").append(ggml_type_name(weights->type));
      if (weights->buffer) kernel.append(":").append(ggml_backend_buffer_name(weights->buffer));
    }
    kernels.append(kernels.empty() ? "" : " ").append(kernel);
  }
  call.Declare("implementation", kernels.c_str());
  if (device_.UsesHostMemory()) return;
  if (!buffers_.emplace_back(ggml_backend_alloc_ctx_tensors(*this, device_.Backend()))) {
    throw Refusal(OPCERT_UNSUPPORTED, "the device cannot hold the tensors");
  }
}

// The kernels work in opcert's own memory, against its guard pages.
void Graph::PointAtHostMemory(const Call& call) {
  std::map<Tensor, void*> places;
  for (const Input& input : inputs_) places[input.tensor] = call[input.name.c_str()].data;
  for (Computed& computed : computed_) places[computed.tensor] = computed.bytes.data();
  for (const auto& [tensor, index] : results_) {
    if (!IsWidened(tensor, call.Output(index))) places[tensor] = call.Output(index).data;
  }
  // A view comes after what it shows.
  for (Tensor t = ggml_get_first_tensor(*this); t; t = ggml_get_next_tensor(*this, t)) {
    if (t->buffer) continue;
    if (t->view_src) {
      t->data = static_cast<char*>(t->view_src->data) + t->view_offs;
    } else {
      t->data = places.contains(t) ? places[t] : call.Host()->scratch(call.Host(), ggml_nbytes(t));
      if (!t->data) throw std::bad_alloc();
    }
  }
}

void Graph::Upload(const Call& call) {
  const auto set = [](Tensor t, const void* data) {
    ggml_backend_tensor_set(t, data, 0, ggml_nbytes(t));
  };
  for (const Input& input : inputs_) set(input.tensor, call[input.name.c_str()].data);
  for (const Computed& computed : computed_) set(computed.tensor, computed.bytes.data());
  // An output goes up too, for its poison and the canaries in its gaps.
  for (const auto& [tensor, index] : results_) set(tensor, call.Output(index).data);
}

void Graph::Download(const Call& call) {
  for (const auto& [tensor, index] : results_) {
    const opcert_tensor& output = call.Output(index);
    const bool widened = IsWidened(tensor, output);
    std::vector<int32_t> copy(widened && tensor->buffer ? ggml_nelements(tensor) : 0);
    if (tensor->buffer) {
      ggml_backend_tensor_get(tensor, widened ? copy.data() : output.data, 0, ggml_nbytes(tensor));
    }
    const auto* indices = tensor->buffer ? copy.data() : static_cast<const int32_t*>(tensor->data);
    for (int64_t i = 0; widened && i < opcert_count(&output); ++i) {
      opcert_store(&output, i, indices[i]);
    }
  }
}

void Graph::Compute() {
  const auto compute = [](ggml_backend_t backend, ggml_cgraph* graph) {
    try {
      const ggml_status status = ggml_backend_graph_compute(backend, graph);
      if (status != GGML_STATUS_SUCCESS) throw std::runtime_error(ggml_status_to_string(status));
    } catch (const std::bad_alloc&) {
      // The backend still points at the buffer that it freed, so a later case would be blamed.
      throw Refusal(OPCERT_LOST, "ggml could not allocate its work buffer");
    }
  };
  if (!device_.IsAccelerator()) return compute(device_.Backend(), graph_);
  // Not by ggml's scheduler, which would move the tensors into memory of its own.
  for (int i = 0; i < ggml_graph_n_nodes(graph_); ++i) {
    Tensor node = ggml_graph_node(graph_, i);
    ggml_graph_clear(one_node_);
    ggml_graph_add_node(one_node_, node);
    compute(device_.BackendFor(node), one_node_);
  }
}

void Graph::Run(const Call& call) {
  device_.UsesHostMemory() ? PointAtHostMemory(call) : Upload(call);
  const auto start = std::chrono::steady_clock::now();
  Compute();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::array<char, 32> seconds{};
  std::snprintf(seconds.data(), seconds.size(), "%.9f", time.count());
  call.Declare("device_seconds", seconds.data());
  Download(call);
}

}  // namespace opcert::port::ggml
