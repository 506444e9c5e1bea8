#include "generators/ops/attention/softmax_data.h"
#include "generators/data/patterns.h"

namespace opcert {

void FillSoftmax(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  if (pattern == "very_negative") {
    FillWith(x, random, [=](Random& from) { return from.Real(-1004, -996); });
    return;
  }
  FillFloats(pattern, pattern == "large" ? 1000 : 4, random, x);
  const RowView rows(x);
  const int64_t length = rows.Length();
  // A maximum that misses the peak overflows; one that keeps growing forces rescaling.
  if (pattern == "peaked") {
    std::vector<Planting> peaks;
    for (int64_t row = 0; row < rows.Rows(); ++row) {
      const int64_t position = random.OneIn(2) ? length - 1 : random.Between(0, length - 1);
      peaks.push_back({.index = rows.Index(row, position), .value = 100, .adds = true});
      peaks.push_back({rows.Index(row, random.Between(0, length - 1)), 100});
    }
    Plant(x, std::move(peaks));
  } else if (pattern == "rising") {
    EditRows(x, rows, [length](double value, int64_t /*row*/, int64_t k) {
      return value / 8 + static_cast<double>(k - length) / 4;
    });
  }
}

}  // namespace opcert
