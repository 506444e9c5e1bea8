#include "backends/adapter/read_request.h"

#include <cmath>
#include <map>
#include <string>
#include <string_view>

#include "backends/adapter/read_problem.h"

namespace opcert::adapter {
namespace {

using kernels::Elementwise;
using kernels::Reduction;
using kernels::Request;
using kernels::Tensor;
using Function = Elementwise::Function;

const std::map<std::string_view, Function>& Functions() {
  using enum Function;
  static const std::map<std::string_view, Function> kFunctions = {{"cast", kCast},
                                                                  {"neg", kNeg},
                                                                  {"abs", kAbs},
                                                                  {"exp", kExp},
                                                                  {"log", kLog},
                                                                  {"log1p", kLog1p},
                                                                  {"sqrt", kSqrt},
                                                                  {"rsqrt", kRsqrt},
                                                                  {"reciprocal", kReciprocal},
                                                                  {"sin", kSin},
                                                                  {"cos", kCos},
                                                                  {"erf", kErf},
                                                                  {"floor", kFloor},
                                                                  {"ceil", kCeil},
                                                                  {"round", kRound},
                                                                  {"trunc", kTrunc},
                                                                  {"relu", kRelu},
                                                                  {"leaky_relu", kLeakyRelu},
                                                                  {"gelu", kGelu},
                                                                  {"silu", kSilu},
                                                                  {"sigmoid", kSigmoid},
                                                                  {"tanh", kTanh},
                                                                  {"softplus", kSoftplus},
                                                                  {"hard_swish", kHardSwish},
                                                                  {"add", kAdd},
                                                                  {"sub", kSub},
                                                                  {"mul", kMul},
                                                                  {"div", kDiv},
                                                                  {"floor_divide", kFloorDivide},
                                                                  {"remainder", kRemainder},
                                                                  {"fmod", kFmod},
                                                                  {"pow", kPow},
                                                                  {"minimum", kMinimum},
                                                                  {"maximum", kMaximum},
                                                                  {"equal", kEqual},
                                                                  {"not_equal", kNotEqual},
                                                                  {"less", kLess},
                                                                  {"less_equal", kLessEqual},
                                                                  {"greater", kGreater},
                                                                  {"greater_equal", kGreaterEqual},
                                                                  {"prelu", kPrelu},
                                                                  {"swiglu", kSwiglu},
                                                                  {"geglu", kGeglu},
                                                                  {"where", kWhere},
                                                                  {"clamp", kClamp}};
  return kFunctions;
}

Tensor In(const opcert_call& call, const char* name) {
  const opcert_tensor* tensor = opcert_input(&call, name);
  return tensor ? ReadTensor(*tensor) : Tensor{};
}

Tensor Out(const opcert_call& call, int index = 0) { return ReadTensor(*call.outputs[index]); }

int64_t Int(const opcert_call& call, const char* name) { return opcert_int(&call, name, 0); }

int64_t Within(const opcert_call& call, const char* name, int64_t low, int64_t high) {
  const int64_t value = Int(call, name);
  if (value >= low && value <= high) return value;
  throw InvalidCall(std::string(name) + "=" + std::to_string(value) + " is not from " +
                    std::to_string(low) + " to " + std::to_string(high));
}

bool Flag(const opcert_call& call, const char* name) { return Int(call, name) != 0; }

float Real(const opcert_call& call, const char* name) {
  return static_cast<float>(opcert_real(&call, name));
}

bool Says(const opcert_call& call, const char* name, std::string_view word) {
  return opcert_word(&call, name) == word;
}

kernels::Runs RunsOf(const opcert_call& call) {
  const Tensor x = In(call, "x");
  const int64_t axis = Int(call, "axis");
  if (axis < 0 || axis >= std::ssize(x.shape)) throw InvalidCall("there is no such axis");
  return {x.Count(0, axis), x.shape[axis], x.Count(axis + 1)};
}

std::vector<Tensor> GateAndUp(Tensor gate) {
  gate.shape.back() /= 2;
  const size_t half = gate.shape.back() * gate.strides.back() * ElementBits(gate.type) / 8;
  gate.bytes -= half;
  Tensor up = gate;
  if (up.data) up.data = up.As<std::byte>() + half;
  return {std::move(gate), std::move(up)};
}

Request ReadElementwise(const opcert_call& call) {
  Elementwise op{Functions().at(call.op), {}, Out(call), Real(call, "alpha")};
  for (int32_t i = 0; i < call.input_count; ++i) op.inputs.push_back(ReadTensor(*call.inputs[i]));
  if (op.function == Function::kSwiglu || op.function == Function::kGeglu) {
    op.inputs = GateAndUp(op.inputs[0]);
  }
  if (Says(call, "approximate", "tanh")) {
    op.function = op.function == Function::kGelu ? Function::kGeluTanh : Function::kGegluTanh;
  }
  return op;
}

template <Reduction::Function kFunction>
Request ReadReduction(const opcert_call& call) {
  return Reduction{Says(call, "eps_by", "sum") ? Reduction::Function::kL2NormBySum : kFunction,
                   In(call, "x"),
                   Out(call),
                   RunsOf(call),
                   Within(call, "correction", 0, std::min<int64_t>(1, RunsOf(call).length - 1)),
                   Real(call, "eps")};
}

Request ReadCumsum(const opcert_call& call) {
  return kernels::Cumsum{In(call, "x"), Out(call), RunsOf(call), Flag(call, "exclusive"),
                         Flag(call, "reverse")};
}

template <bool kLargest>
Request ReadArgExtreme(const opcert_call& call) {
  return kernels::ArgExtreme{In(call, "x"), Out(call), RunsOf(call), kLargest,
                             Says(call, "ties", "last")};
}

Request ReadTopK(const opcert_call& call) {
  return kernels::TopK{In(call, "x"),
                       Out(call),
                       Out(call, 1),
                       RunsOf(call),
                       Within(call, "k", 1, RunsOf(call).length),
                       Flag(call, "largest"),
                       Flag(call, "sorted"),
                       Flag(call, "stable")};
}

Request ReadRope(const opcert_call& call) {
  if (2 * In(call, "cos").shape.back() > In(call, "x").shape.back()) {
    throw InvalidCall("the pairs do not fit a head");
  }
  return kernels::Rope{In(call, "x"),         In(call, "cos"), In(call, "sin"),
                       In(call, "positions"), Out(call),       Flag(call, "interleaved")};
}

Request ReadRopeFromBase(const opcert_call& call) {
  return kernels::RopeFromBase{In(call, "x"),
                               In(call, "positions"),
                               In(call, "freq_factors"),
                               Out(call),
                               Within(call, "pairs", 1, In(call, "x").shape.back() / 2),
                               Flag(call, "interleaved"),
                               Real(call, "base"),
                               Real(call, "freq_scale"),
                               Real(call, "attn_factor")};
}

Request ReadEmbedding(const opcert_call& call) {
  return kernels::Embedding{In(call, "table"), In(call, "ids"), Out(call)};
}

Request ReadCacheAppend(const opcert_call& call) {
  return kernels::CacheAppend{In(call, "k"),       In(call, "v"),     In(call, "k_cache"),
                              In(call, "v_cache"), In(call, "slots"), In(call, "k_scale"),
                              In(call, "v_scale"), Out(call),         Out(call, 1)};
}

Request ReadPagedDecode(const opcert_call& call) {
  kernels::PagedDecode op{In(call, "q"),         In(call, "k_cache"),
                          In(call, "v_cache"),   In(call, "page_table"),
                          In(call, "lengths"),   In(call, "k_scale"),
                          In(call, "v_scale"),   In(call, "slopes"),
                          In(call, "sinks"),     Out(call),
                          Out(call, 1),          Real(call, "scale"),
                          Real(call, "softcap"), Within(call, "window_left", -1, INT32_MAX)};
  if (op.scale == 0) op.scale = static_cast<float>(1 / std::sqrt(op.q.shape.back()));
  return op;
}

Request ReadBlockProduct(const opcert_call& call) {
  return kernels::BlockProduct{In(call, "x"), In(call, "w"), Out(call)};
}

Request ReadFp8Product(const opcert_call& call) {
  using enum kernels::Fp8Product::Scaling;
  const auto scaling = Says(call, "w_scaling", "row")     ? kRow
                       : Says(call, "w_scaling", "block") ? kBlock
                                                          : kTensor;
  return kernels::Fp8Product{In(call, "x"),       In(call, "w"), In(call, "bias"),
                             In(call, "w_scale"), Out(call),     scaling};
}

}  // namespace

bool TakesViews(const char* op) { return Functions().contains(op); }

RequestReader FindRequestReader(const char* op) {
  using enum Reduction::Function;
  static const std::map<std::string_view, RequestReader> kReaders = {
      {"sum", ReadReduction<kSum>},
      {"mean", ReadReduction<kMean>},
      {"max", ReadReduction<kMax>},
      {"min", ReadReduction<kMin>},
      {"prod", ReadReduction<kProd>},
      {"variance", ReadReduction<kVariance>},
      {"logsumexp", ReadReduction<kLogSumExp>},
      {"log_softmax", ReadReduction<kLogSoftmax>},
      {"l2_norm", ReadReduction<kL2NormByMax>},
      {"cumsum", ReadCumsum},
      {"argmax", ReadArgExtreme<true>},
      {"argmin", ReadArgExtreme<false>},
      {"top_k", ReadTopK},
      {"rope", ReadRope},
      {"rope_from_base", ReadRopeFromBase},
      {"embedding", ReadEmbedding},
      {"cache_append", ReadCacheAppend},
      {"paged_decode", ReadPagedDecode},
      {"gguf_matmul", ReadBlockProduct},
      {"fp8_weight_matmul", ReadFp8Product}};
  if (Functions().contains(op)) return ReadElementwise;
  const auto found = kReaders.find(op);
  return found == kReaders.end() ? nullptr : found->second;
}

}  // namespace opcert::adapter
