// One step of an LSTM or a GRU, with ONNX's weights and their order.
#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

class Gates {
 public:
  explicit Gates(const OpArguments& in) : in_(in), hidden_(in.Int("hidden")) {}

  // The rows of one gate.
  Value Part(const Value& all, int64_t gate) const {
    return Slice(all, 0, gate * hidden_, (gate + 1) * hidden_);
  }

  // x·w and h·r, of which either may be left out, with their biases. It is one sum, so that a
  // kernel may add its terms in any order.
  Value Linear(int64_t gate, const Value& x, const Value& h) const {
    std::vector<Value> left;
    std::vector<Value> right;
    const auto add = [&](const Value& input, const Value& weights, int64_t first_bias) {
      left.push_back(Widen(input));
      right.push_back(Widen(Part(weights, gate)));
      if (!in_["bias"]) return;
      left.push_back(Broadcast(1.0, {input.size(0), 1}));
      right.push_back(Widen(Reshape(Part(in_["bias"], first_bias + gate), {-1, 1})));
    };
    if (x) add(x, in_["w"], 0);
    if (h) add(h, in_["r"], in_["w"].size(0) / hidden_);
    const Value sum = MatMul(Concat(left, 1), Concat(right, 1), {.transpose_w = true});
    return Widen(Narrow(sum, in_.Type("T")));
  }

  Value Clipped(const Value& x) const {
    const double clip = in_.Real("clip");
    return clip > 0 ? Clamp(x, -clip, clip) : x;
  }

 private:
  const OpArguments& in_;
  int64_t hidden_;
};

}  // namespace

OpSpec LstmCellOp() {
  return {.name = "lstm_cell",
          .summary =
              "The gates i, o, f and g, in that order, each get x w^T + h r^T and two biases: bias "
              "has those of w, then those of r. peephole, for i, o and f, adds its product with c, "
              "or for o with new_c. A clip above 0 limits what each gate gets. new_c = sigmoid(f) "
              "* c + sigmoid(i) * tanh(g), and new_h = sigmoid(o) * tanh(new_c).",
          .follows = "ONNX LSTM, for one step",
          .inputs = {{"x", "T[batch, features]"},
                     {"h", "T[batch, hidden]"},
                     {"c", "T[batch, hidden]"},
                     {"w", "T[4*hidden, features] weight constant"},
                     {"r", "T[4*hidden, hidden] weight constant"},
                     {"bias", "T[8*hidden] bias constant optional"},
                     {"peephole", "T[3*hidden] bias constant optional"}},
          .outputs = {"new_h", "new_c"},
          .attributes = {RealAttribute("clip", 0, 0, 8)},
          .define = [](const OpArguments& in) -> Outputs {
            const Gates gates(in);
            const auto gate = [&](int64_t which, const Value& cell) {
              const Value sum = gates.Linear(which, in["x"], in["h"]);
              const bool peeps = cell && in["peephole"];
              return gates.Clipped(peeps ? sum + gates.Part(in["peephole"], which) * cell : sum);
            };
            const Value c = Widen(in["c"]);
            const Value new_c = Narrow(
                Sigmoid(gate(2, c)) * c + Sigmoid(gate(0, c)) * Tanh(gate(3, {})), in.Type("T"));
            const Value new_h = Sigmoid(gate(1, Widen(new_c))) * Tanh(Widen(new_c));
            return {Narrow(new_h, in.Type("T")), new_c};
          }};
}

OpSpec GruCellOp() {
  return {
      .name = "gru_cell",
      .summary =
          "The gates z, r and n come in that order, and bias has the biases of w, then those "
          "of r. The first two are the sigmoid of x w^T + h r^T and both biases. n is the tanh "
          "of the same with h times the gate r, or with linear_before_reset, with h r^T and "
          "its bias times that gate; a clip above 0 limits what each gate gets. new_h = (1 - "
          "z) * n + z * h.",
      .follows = "ONNX GRU, for one step",
      .inputs = {{"x", "T[batch, features]"},
                 {"h", "T[batch, hidden]"},
                 {"w", "T[3*hidden, features] weight constant"},
                 {"r", "T[3*hidden, hidden] weight constant"},
                 {"bias", "T[6*hidden] bias constant optional"}},
      .outputs = {"new_h"},
      .attributes = {FlagAttribute("linear_before_reset", false), RealAttribute("clip", 0, 0, 8)},
      .define = [](const OpArguments& in) -> Outputs {
        const Gates gates(in);
        const Value x = in["x"];
        const Value h = Widen(in["h"]);
        const Value update = Sigmoid(gates.Clipped(gates.Linear(0, x, h)));
        const Value reset = Sigmoid(gates.Clipped(gates.Linear(1, x, h)));
        const Value sum = in.Int("linear_before_reset")
                              ? gates.Linear(2, x, {}) + reset * gates.Linear(2, {}, h)
                              : gates.Linear(2, x, Narrow(reset * h, x.type()));
        return {Narrow((1 - update) * Tanh(gates.Clipped(sum)) + update * h, x.type())};
      }};
}

}  // namespace opcert
