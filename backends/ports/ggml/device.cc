#include "backends/ports/ggml/device.h"

#include <ggml-alloc.h>

#include <cctype>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace opcert::port::ggml {
namespace {

template <class Function>
Function Extension(ggml_backend_dev_t device, const char* name) {
  return reinterpret_cast<Function>(
      ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device), name));
}

std::string Lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

ggml_backend_ptr Start(ggml_backend_dev_t device) {
  ggml_backend_ptr backend(device ? ggml_backend_dev_init(device, nullptr) : nullptr);
  if (!backend) throw std::runtime_error("ggml cannot start the device");
  if (const auto set_threads =
          Extension<ggml_backend_set_n_threads_t>(device, "ggml_backend_set_n_threads")) {
    set_threads(backend.get(), 1);
  }
  return backend;
}

// The fewest rows of Q4_0 weights that the buffer type takes, or 0 if this CPU cannot use it.
int64_t RepackedRows(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
  for (int64_t rows = 2; rows <= 256; rows *= 2) {
    const ggml_context_ptr context(ggml_init({3 * ggml_tensor_overhead(), nullptr, true}));
    ggml_tensor* w = ggml_new_tensor_2d(context.get(), GGML_TYPE_Q4_0, 256, rows);
    ggml_tensor* x = ggml_new_tensor_2d(context.get(), GGML_TYPE_F32, 256, 1);
    if (TakesWeights(device, type, ggml_mul_mat(context.get(), w, x))) return rows;
  }
  return 0;
}

// ggml sums in f16 if it was built for Arm's or AVX-512's f16 arithmetic, and names only the first
// among its features. There, these products overflow.
bool OverflowsInF16(ggml_backend_t backend) {
  const std::vector<ggml_fp16_t> values(256, ggml_fp32_to_fp16(300));
  const ggml_context_ptr context(ggml_init({size_t{1} << 20, nullptr, true}));
  ggml_tensor* x = ggml_new_tensor_1d(context.get(), GGML_TYPE_F16, std::ssize(values));
  ggml_tensor* y = ggml_mul_mat(context.get(), x, x);
  ggml_cgraph* graph = ggml_new_graph(context.get());
  ggml_build_forward_expand(graph, y);
  const ggml_backend_buffer_ptr buffer(ggml_backend_alloc_ctx_tensors(context.get(), backend));
  ggml_backend_tensor_set(x, values.data(), 0, ggml_nbytes(x));
  ggml_backend_graph_compute(backend, graph);
  float sum = 0;
  ggml_backend_tensor_get(y, &sum, 0, sizeof sum);
  return std::isinf(sum);
}

}  // namespace

bool TakesWeights(ggml_backend_dev_t device, ggml_backend_buffer_type_t type,
                  ggml_tensor* product) {
  const ggml_backend_buffer_ptr empty(ggml_backend_buft_alloc_buffer(type, 0));
  product->src[0]->buffer = empty.get();
  const bool takes = ggml_backend_dev_supports_op(device, product);
  product->src[0]->buffer = nullptr;
  return takes;
}

std::vector<Variant> Variants() {
  // A build with loadable backends keeps them in GGML_BACKEND_DIR, or else in its bin folder.
  if (ggml_backend_dev_count() == 0) ggml_backend_load_all();
  if (ggml_backend_dev_count() == 0) ggml_backend_load_all_from_path(GGML_MODULES);
  std::vector<Variant> variants;
  for (size_t i = 0; i < ggml_backend_dev_count(); ++i) {
    ggml_backend_dev_t device = ggml_backend_dev_get(i);
    const std::string name = Lowercase(ggml_backend_dev_name(device));
    variants.push_back({name, device, {}, 1});
    const auto extras =
        Extension<ggml_backend_dev_get_extra_bufts_t>(device, "ggml_backend_dev_get_extra_bufts");
    const size_t first_repacking = variants.size();
    for (auto* type = extras ? extras(device) : nullptr; type && *type; ++type) {
      const int64_t rows = RepackedRows(device, *type);
      if (rows == 0) continue;
      std::string full_name = Lowercase(ggml_backend_buft_name(*type));
      if (!full_name.starts_with(name)) full_name.insert(0, name + "_");
      variants.push_back({full_name, device, {}, rows});
      for (size_t v = first_repacking; v < variants.size(); ++v) {
        variants[v].repackers.push_back(*type);
      }
    }
  }
  return variants;
}

Device::Device(Variant variant) : variant_(std::move(variant)), backend_(Start(variant_.device)) {
  if (IsAccelerator()) cpu_ = Start(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU));
  if (const auto features =
          Extension<ggml_backend_get_features_t>(variant_.device, "ggml_backend_get_features")) {
    for (auto* f = features(ggml_backend_dev_backend_reg(variant_.device)); f->name; ++f) {
      features_.append(features_.empty() ? "" : " ").append(f->name);
    }
  }
  sums_in_f16_ = IsCpu() && OverflowsInF16(Backend());
}

ggml_backend_t Device::BackendFor(ggml_tensor* node) const {
  return cpu_ && node->op != GGML_OP_MUL_MAT ? cpu_.get() : Backend();
}

bool Device::IsCpu() const {
  return ggml_backend_dev_type(variant_.device) == GGML_BACKEND_DEVICE_TYPE_CPU;
}

bool Device::IsAccelerator() const {
  return ggml_backend_dev_type(variant_.device) == GGML_BACKEND_DEVICE_TYPE_ACCEL;
}

bool Device::UsesHostMemory() const {
  return ggml_backend_buft_is_host(ggml_backend_dev_buffer_type(variant_.device));
}

}  // namespace opcert::port::ggml
