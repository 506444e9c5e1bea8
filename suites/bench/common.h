// Each benchmark times both sides of one comparison, in turns, and reports their ratio as a
// counter.
#pragma once

#include <benchmark/benchmark.h>

#include "suites/plan/suite.h"
#include "suites/runner/catalog.h"
#include "suites/runner/link/process.h"

namespace opcert {

template <class Action>
double Timed(Action action) {
  const Clock::time_point start = Clock::now();
  action();
  return SecondsSince(start);
}

inline void MedianOfFive(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(1)->Repetitions(5)->ReportAggregatesOnly()->Unit(benchmark::kSecond);
}

// The first variant, which is the fastest single-threaded one.
inline Variant BestVariant(const std::string& backend, const LaunchOptions& options = {}) {
  return OpenBackend(backend, options)[0];
}

inline std::vector<Case> CasesOf(const std::string& suite) {
  std::vector<Case> cases;
  for (const Source& source : LoadSuite(suite, {}).sources) {
    for (int64_t first = 0; first < source.count; first += source.block) {
      const std::vector<Case> block =
          source.cases(first, std::min(source.block, source.count - first));
      cases.insert(cases.end(), block.begin(), block.end());
    }
  }
  return cases;
}

}  // namespace opcert
