// Temporary memory, and the conversions that bring a tensor into the type and layout that a kernel
// computes in. A tensor that is already so is used in place.
#pragma once

#include <vector>

#include "kernels/common/problem.h"
#include "kernels/cpu/buffer.h"
#include "kernels/cpu/isa.h"

namespace opcert::kernels::cpu {

// A tensor as every layout sees it.
struct Extent {
  int64_t batch, channels, pixels;
};
Extent ExtentOf(const Tensor& tensor);
// With the padding lanes of nc4hw4.
int64_t StoredCount(const Extent& extent, Layout layout);

// The size of an element as kernels compute on it: every float type is f32.
constexpr int64_t WorkingSize(Type type) { return IsFloat(type) ? 4 : 1; }

class Workspace {
 public:
  explicit Workspace(const Isa& isa) : isa_(isa) {}

  // Frees nothing: the next run gets the same memory back.
  void Rewind() { used_ = 0; }

  template <class T>
  T* Take(int64_t count) {
    if (used_ == buffers_.size()) buffers_.emplace_back();
    return buffers_[used_++].Reserve<T>(count);
  }

  // In the tensor's own layout. Null if the tensor is absent.
  const float* Floats(const Tensor& tensor);
  // Elements of the working size.
  const void* Read(const Tensor& tensor, Layout layout);
  const void* Rearranged(const void* data, int64_t size, const Extent& extent, Layout from,
                         Layout to);
  // A copy, for a kernel that reads a whole vector where the data is shorter.
  const void* WithSlack(const void* data, int64_t bytes);

  // Calls compute(y), where y has working-size elements in `layout`, and brings that to `tensor`.
  template <class Compute>
  void Write(const Tensor& tensor, Layout layout, Compute compute) {
    void* result = Destination(tensor, layout);
    compute(result);
    Deliver(result, layout, tensor);
  }

 private:
  void* Destination(const Tensor& tensor, Layout layout);
  void Deliver(const void* result, Layout layout, const Tensor& tensor);

  const Isa& isa_;
  std::vector<Buffer> buffers_;
  size_t used_ = 0;
};

}  // namespace opcert::kernels::cpu
