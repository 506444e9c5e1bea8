#include <benchmark/benchmark.h>

#include "suites/runner/heap.h"

int main(int argc, char** argv) {
  opcert::KeepFreedMemory();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
