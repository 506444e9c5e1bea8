// What opcert/ops.h has that needs no GoogleTest: the registry, and a kernel as a plain function.
#ifndef OPCERT_KERNEL_H_
#define OPCERT_KERNEL_H_

#include <opcert/backend.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reference/input_error.h"
#include "reference/spec/op_spec.h"

#pragma GCC visibility push(default)

namespace opcert {

// Returns the op's name, which lives as long as the program. Throws InputError for a bad signature,
// or a name that is taken.
std::string_view RegisterOp(OpSpec spec);

// One run of a kernel. A look-up that fails throws, which fails the case.
class KernelCall {
 public:
  explicit KernelCall(const opcert_call& call) : call_(call) {}

  // T must be as wide as an element: uint16_t, say, for f16 and bf16.
  template <class T>
  const T* Input(std::string_view name) const {
    return static_cast<const T*>(Data(name, false, sizeof(T)));
  }
  template <class T>
  T* Output(std::string_view name) const {
    return static_cast<T*>(Data(name, true, sizeof(T)));
  }
  // An input or an output, with its type and shape, for opcert_load and opcert_store.
  const opcert_tensor* operator[](std::string_view name) const;
  int64_t Count(std::string_view name) const { return opcert_count((*this)[name]); }

  // A size, or a whole or flag attribute.
  int64_t Int(const char* name) const;
  double Real(const char* name) const;
  std::string_view Word(const char* name) const;

  // For the host, and for lists of integers.
  const opcert_call& Raw() const { return call_; }

 private:
  void* Data(std::string_view name, bool output, size_t element_bytes) const;

  const opcert_call& call_;
};

using Kernel = std::function<void(const KernelCall& call)>;

struct KernelOptions {
  int64_t cases = 2000;
  uint64_t seed = 0;
  std::vector<std::string> types = {};  // If any, cases of other types are left out.
  // As docs/declarations.md lists them.
  std::map<std::string, std::string> declare = {};
  int64_t jobs = 1;
  double timeout_seconds = 10;
};

// How a worker finds its way back to a check.
struct CallSite {
  std::string test;  // SUITE.NAME
  std::vector<bool> earlier_verdicts = {};
};

struct KernelVerdict {
  bool conforms = false;
  std::string report = {};
};

// Whatever goes wrong is in the verdict. In a worker, the call that it serves does not return.
KernelVerdict CheckKernel(std::string_view op, const Kernel& kernel, const KernelOptions& options,
                          const CallSite& site);

}  // namespace opcert

#pragma GCC visibility pop

#endif  // OPCERT_KERNEL_H_
