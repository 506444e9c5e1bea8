#include "suites/onnx_vectors/node.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <fstream>

#include "reference/tensor/layout.h"

namespace opcert::onnx_vectors {
namespace {

using Arrays = std::map<std::string, Array>;

template <class Message>
Message Load(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  Message message;
  if (file && message.ParseFromIstream(&file)) return message;
  throw std::runtime_error("cannot read " + path.string());
}

Array ArrayOf(const onnx::TensorProto& tensor) {
  using Proto = onnx::TensorProto;
  const std::map<int, std::string> types = {{Proto::FLOAT, "f32"},     {Proto::FLOAT16, "f16"},
                                            {Proto::BFLOAT16, "bf16"}, {Proto::UINT8, "u8"},
                                            {Proto::INT8, "s8"},       {Proto::INT32, "s32"},
                                            {Proto::BOOL, "bool"},     {Proto::INT64, "s64"}};
  if (!types.contains(tensor.data_type())) throw LeftOut("an element type that the op lacks");
  Array array{types.at(tensor.data_type()), {tensor.dims().begin(), tensor.dims().end()}};
  const int64_t count = ElementCount(array.shape);
  if (count == 0) throw LeftOut("an empty tensor");
  const std::string& bytes = tensor.raw_data();
  // A 64-bit length is small, so its low word will do.
  const int64_t words = array.type == "s64" ? 2 : 1;
  const TensorSpec spec{.type = ParseElementType(words == 2 ? "s32" : array.type),
                        .shape = {count * words}};
  if (std::ssize(bytes) != StoredBytes(spec)) throw std::runtime_error("no raw data in a tensor");
  const std::vector<double> stored = Unpack(spec, bytes);
  for (int64_t i = 0; i < count; ++i) array.values.push_back(stored[i * words]);
  return array;
}

Node WithAttributes(const onnx::NodeProto& proto) {
  Node node{proto.op_type()};
  for (const onnx::AttributeProto& attribute : proto.attribute()) {
    const std::string& name = attribute.name();
    if (attribute.has_i()) node.ints[name] = {attribute.i()};
    if (attribute.has_f()) node.reals[name] = attribute.f();
    if (attribute.has_s()) node.words[name] = attribute.s();
    if (attribute.ints_size()) node.ints[name] = {attribute.ints().begin(), attribute.ints().end()};
  }
  return node;
}

// PyTorch's exporter wraps some layers in nodes that only rearrange or negate.
Array Prepare(const onnx::NodeProto& proto, const Array& x) {
  const Node node = WithAttributes(proto);
  if (node.op == "Neg") return x.Gather(x.shape, [&](const Shape& i) { return -x.At(i); });
  if (node.op == "Transpose" && x.shape.size() == 2) return x.Transposed();
  if (node.op != "Unsqueeze") throw LeftOut("a graph of several ops");
  Shape shape = x.shape;
  shape.insert(shape.begin() + node.ints.at("axes").at(0), 1);
  return x.Reshaped(shape);
}

Arrays ReadInputs(const onnx::GraphProto& graph, const std::filesystem::path& data) {
  Arrays arrays;
  for (const onnx::TensorProto& tensor : graph.initializer())
    arrays[tensor.name()] = ArrayOf(tensor);
  int next = 0;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (arrays.contains(input.name())) continue;
    arrays[input.name()] =
        ArrayOf(Load<onnx::TensorProto>(data / ("input_" + std::to_string(next++) + ".pb")));
  }
  return arrays;
}

}  // namespace

double Array::At(const Shape& index) const {
  int64_t offset = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t position = index.at(index.size() - shape.size() + axis);
    offset = offset * shape[axis] + (shape[axis] == 1 ? 0 : position);
  }
  return values.at(offset);
}

Array Array::Transposed() const {
  const auto swapped = [](Shape axes) {
    std::swap(axes.back(), axes.at(axes.size() - 2));
    return axes;
  };
  return Gather(swapped(shape), [&](const Shape& i) { return At(swapped(i)); });
}

Array Array::Rows(int64_t first, int64_t count) const {
  const int64_t length = shape.back();
  return Gather({count, length},
                [&](const Shape& i) { return values.at((first + i[0]) * length + i[1]); });
}

Array Array::Gather(const Shape& to, const std::function<double(const Shape&)>& value) const {
  Array result{type, to};
  for (int64_t i = 0; i < ElementCount(to); ++i) result.values.push_back(value(Coordinates(to, i)));
  return result;
}

Shape Node::Ints(const std::string& name, const Shape& fallback) const {
  return ints.contains(name) ? ints.at(name) : fallback;
}

double Node::Real(const std::string& name, double fallback) const {
  return reals.contains(name) ? reals.at(name) : fallback;
}

std::optional<Node> ReadNode(const std::filesystem::path& folder,
                             bool (*wanted)(const std::string& op)) {
  const auto model = Load<onnx::ModelProto>(folder / "model.onnx");
  const auto& nodes = model.graph().node();
  const auto main = std::find_if(nodes.begin(), nodes.end(),
                                 [&](const onnx::NodeProto& n) { return wanted(n.op_type()); });
  if (main == nodes.end()) return std::nullopt;
  const std::filesystem::path data = folder / "test_data_set_0";
  Arrays arrays = ReadInputs(model.graph(), data);
  for (auto step = nodes.begin(); step != main; ++step) {
    if (step->input_size() == 0) throw LeftOut("a graph of several ops");
    arrays[step->output(0)] = Prepare(*step, arrays.at(step->input(0)));
  }
  Node node = WithAttributes(*main);
  node.opset = model.opset_import(0).version();
  for (const std::string& name : main->input()) node.inputs.push_back(arrays[name]);
  for (int i = 0; i < model.graph().output_size(); ++i) {
    node.outputs.push_back(
        ArrayOf(Load<onnx::TensorProto>(data / ("output_" + std::to_string(i) + ".pb"))));
  }
  for (auto step = main + 1; step != nodes.end(); ++step) {
    if (step->op_type() != "Squeeze") throw LeftOut("a graph of several ops");
    Shape& shape = node.outputs[0].shape;
    shape.insert(shape.begin() + WithAttributes(*step).ints.at("axes").at(0), 1);
  }
  return node;
}

}  // namespace opcert::onnx_vectors
