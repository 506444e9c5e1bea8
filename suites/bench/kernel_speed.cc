#include <map>

#include "generators/case/case_line.h"
#include "suites/bench/common.h"
#include "suites/runner/timing.h"

namespace opcert {
namespace {

constexpr TimingOptions kTiming = {.seconds = 0.02, .best_layout = true};

std::string Family(const Case& test) {
  const std::string op(test.Definition().name);
  if (op == "conv2d" && test.params.Int("groups") > 1) return "depthwise";
  return op.ends_with("pool2d") ? "pooling" : op;
}

std::vector<Case> Layers(const std::vector<std::string>& families) {
  std::vector<Case> layers;
  for (const char* suite : {"resnet50", "mobilenetv2", "speed-cpu"}) {
    for (const Case& test : CasesOf(suite)) {
      if (std::count(families.begin(), families.end(), Family(test))) layers.push_back(test);
    }
  }
  return layers;
}

// Counters are geometric means of our speed over a peer's, on the layers that the peer supports.
void AgainstPeers(benchmark::State& state, const std::vector<Case>& layers,
                  const std::vector<std::string>& peers) {
  std::vector<Variant> variants = {BestVariant("cpu")};
  for (const std::string& peer : peers) variants.push_back(BestVariant(peer));
  std::vector<WorkerLink> links(variants.begin(), variants.end());
  while (state.KeepRunning()) {
    std::map<std::string, std::vector<double>> ratios;
    for (const Case& layer : layers) {
      const std::vector<Timing> timings = TimeCase(layer, links, kTiming);
      if (timings[0].seconds == 0) return state.SkipWithError(CaseLine(layer).c_str());
      for (size_t v = 1; v < timings.size(); ++v) {
        if (timings[v].seconds == 0) continue;
        for (const std::string& family : {Family(layer), std::string("all")}) {
          ratios[peers[v - 1] + "/" + family].push_back(timings[v].seconds / timings[0].seconds);
        }
      }
    }
    for (const auto& [name, values] : ratios) state.counters[name] = GeometricMean(values);
  }
}

// TimeCase already takes the median of many runs.
void Once(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->Unit(benchmark::kSecond);
}

// For the ops that no peer of `ci/bench peers` has: our best target against our narrowest.
void Vectorization(benchmark::State& state) {
  AgainstPeers(state, Layers({"group_norm", "rms_norm", "attention"}), {"cpu:ssse3"});
}
BENCHMARK(Vectorization)->Apply(Once);

void Sparse(benchmark::State& state) {
  const Variant cpu = BestVariant("cpu");
  WorkerLink link(cpu);
  while (state.KeepRunning()) {
    std::map<int64_t, std::vector<double>> ratios;
    for (Case layer : Layers({"conv2d"})) {
      const double dense = TimeCase(layer, {&link, 1}, kTiming)[0].seconds;
      for (const int64_t block : {1, 4, 8}) {
        layer.params.SetInt("sparse", block);
        ratios[block].push_back(dense / TimeCase(layer, {&link, 1}, kTiming)[0].seconds);
      }
    }
    for (const auto& [block, values] : ratios) {
      state.counters["times_dense/block_" + std::to_string(block)] = GeometricMean(values);
    }
  }
}
BENCHMARK(Sparse)->Apply(Once);

}  // namespace
}  // namespace opcert
