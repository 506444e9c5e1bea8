// One run of one op of the library, as its plain kernel sees it: tensors and attributes by name.
#pragma once

#include <opcert/backend.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace opcert::library {

using Sizes = std::vector<int64_t>;

// A tensor's elements in logical order. They are doubles so that integers stay exact; a kernel
// computes in float.
struct Array {
  // Negative axes count from the end.
  int64_t Size(int64_t axis) const { return shape[axis < 0 ? axis + shape.size() : axis]; }
  int64_t Count() const { return std::ssize(values); }
  // The elements of the axes from `first` up to, not including, `end`.
  int64_t Count(int64_t first, int64_t end) const;
  int64_t Rank() const { return std::ssize(shape); }
  // The element that broadcasts to that of `result` with this index.
  double Broadcast(const Array& result, int64_t index) const;

  float operator()(int64_t index) const { return static_cast<float>(values[index]); }
  int64_t Int(int64_t index) const { return static_cast<int64_t>(values[index]); }
  double& operator[](int64_t index) { return values[index]; }
  double operator[](int64_t index) const { return values[index]; }

  const opcert_tensor* tensor;
  opcert_type type;
  Sizes shape;
  std::vector<double> values;
};

class Run {
 public:
  // Reads the inputs. `fault` is empty for the right result.
  Run(const opcert_call& of_call, std::string_view fault);

  // Throws if there is no such input.
  const Array& operator[](std::string_view input) const;
  bool Has(const char* input) const { return opcert_input(&call, input) != nullptr; }
  // It starts as zeros, and is rounded to its type afterwards.
  Array& Out(size_t output = 0) { return outputs_.at(output); }

  // A size or an attribute. Each throws if there is none of that name.
  int64_t Int(const char* name, int32_t index = 0) const { return Attribute(name).ints[index]; }
  float Real(const char* name) const { return static_cast<float>(Attribute(name).real); }
  std::string_view Word(const char* name) const { return Attribute(name).word; }

  bool Faulty(std::string_view fault) const { return fault == fault_; }
  void Declare(const char* name, const char* value) const {
    call.host->declare(call.host, name, value);
  }
  void Store() const;

  const opcert_call& call;

 private:
  const opcert_attribute& Attribute(const char* name) const;

  std::string_view fault_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
};

}  // namespace opcert::library
