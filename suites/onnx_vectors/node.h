// One of ONNX's test cases, read from its folder: a node, its inputs and its expected outputs.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "reference/tensor/tensor.h"

namespace opcert::onnx_vectors {

// The case asks for something that opcert's ops do not have. The message is the reason.
class LeftOut : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Array {
  // Axes are matched from the back, and those of size 1 broadcast.
  double At(const Shape& index) const;
  Array Reshaped(Shape to) const { return {type, std::move(to), values}; }
  // With the last two axes swapped.
  Array Transposed() const;
  // A matrix of some of the vectors that run along the last axis.
  Array Rows(int64_t first, int64_t count) const;
  // An array of this type, with the given value at each index.
  Array Gather(const Shape& to, const std::function<double(const Shape&)>& value) const;

  std::string type;  // As a case line names it.
  Shape shape;
  std::vector<double> values;
};

struct Node {
  bool HasInput(size_t i) const { return i < inputs.size() && !inputs[i].values.empty(); }
  Shape Ints(const std::string& name, const Shape& fallback) const;
  int64_t Int(const std::string& name, int64_t fallback) const { return Ints(name, {fallback})[0]; }
  double Real(const std::string& name, double fallback) const;

  std::string op;
  int64_t opset = 0;
  std::vector<Array> inputs;  // An absent one has no values.
  std::vector<Array> outputs;
  std::map<std::string, Shape> ints;
  std::map<std::string, double> reals;
  std::map<std::string, std::string> words;
};

// Nothing if no node of the model is wanted. Throws LeftOut.
std::optional<Node> ReadNode(const std::filesystem::path& folder,
                             bool (*wanted)(const std::string& op));

}  // namespace opcert::onnx_vectors
