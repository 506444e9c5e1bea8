#include "backends/calibration/library/families.h"
#include "backends/calibration/library/selection/ranking.h"

namespace opcert::library {
namespace {

std::vector<float> Probabilities(const Run& run, int64_t row) {
  const Array& logits = run["logits"];
  const float temperature = run.Real("temperature");
  std::vector<float> line(logits.Size(-1));
  for (int64_t i = 0; i < std::ssize(line); ++i) {
    line[i] = logits(row * std::ssize(line) + i) / temperature;
  }
  ToProbabilities(line);
  return line;
}

void TopP(Run& run) {
  const Array& p = run["p"];
  const int64_t n = run.Int("n");
  const bool counts_own = run.Faulty("top_p_drops_crossing_token");
  for (int64_t row = 0; row < p.Count(); ++row) {
    const std::vector<float> line = Probabilities(run, row);
    const Sizes order = Ranking(line, n);
    float mass = line[order[0]];
    int64_t kept = 1;
    while (kept < n && !(mass + (counts_own ? line[order[kept]] : 0) >= p(row))) {
      mass += line[order[kept++]];
    }
    for (int64_t place = 0; place < kept; ++place) {
      run.Out(0)[row * n + order[place]] = line[order[place]] / mass;
      run.Out(1)[row * n + order[place]] = 1;
    }
  }
}

void Sample(Run& run) {
  const Array& uniform = run["uniform"];
  const int64_t draws = uniform.Size(-1);
  for (int64_t row = 0; row < uniform.Count() / draws; ++row) {
    const std::vector<float> line = Probabilities(run, row);
    for (int64_t at = row * draws; at < (row + 1) * draws; ++at) {
      if (run.Faulty("sample_takes_first_at_zero") && uniform(at) == 0) continue;
      float sum = 0;
      // The sum may end short of the number, and then the last possible position stands.
      for (int64_t i = 0; i < std::ssize(line) && !(sum > uniform(at)); ++i) {
        sum += line[i];
        if (line[i] > 0) run.Out()[at] = static_cast<double>(i);
      }
    }
  }
}

}  // namespace

Family SamplingKernels() {
  return {.kernels = {{"top_p", TopP}, {"sample", Sample}},
          .faults = {{"top_p_drops_crossing_token", "top_p",
                      "the token that takes the sum past p is dropped",
                      "https://github.com/Biohub/esm/pull/360"},
                     {"sample_takes_first_at_zero", "sample",
                      "the number 0 gives position 0, even if its probability is 0",
                      "https://github.com/pytorch/pytorch/pull/9960"}}};
}

}  // namespace opcert::library
