// Lets kernels that want dense, separate tensors take views and work in place, by copying.
#pragma once

#include <opcert/backend.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace opcert::adapter {

// The dense copies of an op's constants, by name.
using DenseConstants = std::map<std::string, std::vector<std::byte>>;

// Lives within one callback. Throws std::bad_alloc.
class DenseCall {
 public:
  // Gathers each input that is a view, or that an output would overwrite.
  DenseCall(const opcert_call& call, DenseConstants& constants);
  DenseCall(const DenseCall&) = delete;
  DenseCall& operator=(const DenseCall&) = delete;

  const opcert_call& Call() const { return dense_; }
  void ScatterOutputs() const;

 private:
  struct Copy {
    opcert_tensor tensor;
    std::vector<int64_t> strides;
  };

  const opcert_call& given_;
  opcert_call dense_;
  std::vector<Copy> copies_;
  std::vector<const opcert_tensor*> tensors_;
};

}  // namespace opcert::adapter
