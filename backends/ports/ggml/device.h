// The devices of ggml's backend registry, as variants.
#pragma once

#include <ggml-backend.h>
#include <ggml-cpp.h>

#include <string>
#include <vector>

namespace opcert::port::ggml {

struct Variant {
  std::string name;
  ggml_backend_dev_t device = nullptr;
  // Buffer types that repack weights, to be tried in turn as llama.cpp does.
  std::vector<ggml_backend_buffer_type_t> repackers;
  int64_t repacked_rows = 1;  // The first of them takes multiples of so many rows.
};

// One for each device, and one more for each of its buffer types that repack weights.
std::vector<Variant> Variants();

// Whether the device runs `product` with its weights in that buffer type.
bool TakesWeights(ggml_backend_dev_t device, ggml_backend_buffer_type_t type, ggml_tensor* product);

class Device {
 public:
  explicit Device(Variant variant);

  const Variant& Kind() const { return variant_; }
  ggml_backend_t Backend() const { return backend_.get(); }
  ggml_backend_t BackendFor(ggml_tensor* node) const;
  bool IsCpu() const;
  bool IsAccelerator() const;  // It serves products alone, beside a CPU.
  bool UsesHostMemory() const;
  bool SumsInF16() const { return sums_in_f16_; }  // The dot products of f16 vectors.
  // As "AVX2 FMA".
  const std::string& Features() const { return features_; }

 private:
  Variant variant_;
  ggml_backend_ptr backend_;
  ggml_backend_ptr cpu_;  // Beside an accelerator.
  std::string features_;
  bool sums_in_f16_ = false;
};

}  // namespace opcert::port::ggml
