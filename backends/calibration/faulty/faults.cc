#include "backends/calibration/faulty/faults.h"

namespace opcert::calibration {

Variants FaultyVariants() {
  Variants all;
  const auto add = [&](const char* fault_class, Variants faults) {
    for (Variant& fault : faults) all.emplace_back(std::move(fault)).fault_class = fault_class;
  };
  add("geometry", GeometryFaults());
  add("fast path", FastPathFaults());
  add("batch, groups", BatchAndGroupFaults());
  add("tails", TailFaults());
  add("unwritten", UnwrittenFaults());
  add("precision", PrecisionFaults());
  add("truncation", TruncationFaults());
  add("special values", SpecialValueFaults());
  add("NaN, infinity", NonfiniteFaults());
  add("subnormals", SubnormalFaults());
  add("quantization", QuantizationFaults());
  add("size limits", SizeLimitFaults());
  add("memory", MemoryFaults());
  add("races", RaceFaults());
  add("reuse", ReuseFaults());
  add("views", ViewFaults());
  add("residues", ResidueFaults());
  add("large tiles", LargeTileFaults());
  add("long sums", LongSumFaults());
  return all;
}

}  // namespace opcert::calibration
