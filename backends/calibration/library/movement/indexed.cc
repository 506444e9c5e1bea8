#include <bit>
#include <cmath>

#include "backends/calibration/library/axis_lines.h"
#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

int64_t Wrapped(int64_t index, int64_t length) { return index < 0 ? index + length : index; }

// What a faulty kernel finds outside its tensor.
double OrZero(const Array& x, int64_t at) { return 0 <= at && at < x.Count() ? x[at] : 0; }

void Gather(Run& run, bool by_element) {
  const Array& x = run["x"];
  const Array& indices = run["indices"];
  Array& y = run.Out();
  const AxisLines from(x, run.Int("axis"));
  const AxisLines to(y, run.Int("axis"));
  const bool wraps = !run.Faulty("gather_keeps_negative_index");
  for (int64_t line = 0; line < to.count; ++line) {
    for (int64_t i = 0; i < to.length; ++i) {
      const int64_t index = indices.Int(by_element ? to.At(line, i) : i);
      y[to.At(line, i)] = OrZero(x, from.At(line, wraps ? Wrapped(index, from.length) : index));
    }
  }
}

// As an f16 holds it.
int64_t ToElevenBits(int64_t id) {
  const auto width = static_cast<int>(std::bit_width(static_cast<uint64_t>(id)));
  const int lost = std::max(width - 11, 0);
  return static_cast<int64_t>(std::nearbyint(std::ldexp(id, -lost))) << lost;
}

void Embedding(Run& run) {
  const Array& table = run["table"];
  const Array& ids = run["ids"];
  Array& y = run.Out();
  const int64_t n = table.Size(1);
  const bool narrows = run.Faulty("embedding_ids_in_f16") && table.type == OPCERT_F16;
  for (int64_t token = 0; token < ids.Count(); ++token) {
    const int64_t row = narrows ? ToElevenBits(ids.Int(token)) : ids.Int(token);
    for (int64_t j = 0; j < n; ++j) y[token * n + j] = OrZero(table, row * n + j);
  }
}

void ScatterAdd(Run& run) {
  const Array& x = run["x"];
  const Array& indices = run["indices"];
  const Array& updates = run["updates"];
  Array& y = run.Out();
  y.values = x.values;
  const AxisLines from(updates, run.Int("axis"));
  const AxisLines to(y, run.Int("axis"));
  const bool whole = y.type == OPCERT_S32 || y.type == OPCERT_S64;
  const bool stores = run.Faulty("scatter_add_stores");
  for (int64_t line = 0; line < to.count; ++line) {
    for (int64_t i = 0; i < from.length; ++i) {
      const int64_t update = from.At(line, i);
      const int64_t at = to.At(line, Wrapped(indices.Int(update), to.length));
      if (stores) y[at] = 0;
      y[at] = whole ? y[at] + updates[update] : y(at) + updates(update);
    }
  }
}

}  // namespace

Family IndexedKernels() {
  return {.kernels = {{"gather", [](Run& run) { Gather(run, false); }},
                      {"gather_elements", [](Run& run) { Gather(run, true); }},
                      {"embedding", Embedding},
                      {"scatter_add", ScatterAdd}},
          .faults = {{"gather_keeps_negative_index", "gather_elements",
                      "a negative index reads from before its line",
                      "https://github.com/apache/tvm/issues/20217"},
                     {"embedding_ids_in_f16", "embedding",
                      "ids pass through the table's type, f16, which loses those above 2048",
                      "https://github.com/keras-team/keras/issues/10531"},
                     {"scatter_add_stores", "scatter_add", "an update is stored, and not added",
                      "https://github.com/onnx/onnx-mlir/pull/3551"}}};
}

}  // namespace opcert::library
