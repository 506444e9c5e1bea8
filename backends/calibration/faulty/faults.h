// The seeded faults, a function for each class.
#pragma once

#include "backends/calibration/vocabulary.h"

namespace opcert::calibration {

Variants GeometryFaults();
Variants FastPathFaults();
Variants BatchAndGroupFaults();
Variants TailFaults();
Variants UnwrittenFaults();
Variants PrecisionFaults();
Variants TruncationFaults();
Variants SpecialValueFaults();
Variants NonfiniteFaults();
Variants SubnormalFaults();
Variants QuantizationFaults();
Variants MemoryFaults();
Variants SizeLimitFaults();
Variants RaceFaults();
Variants ReuseFaults();
Variants ViewFaults();
Variants ResidueFaults();
Variants LargeTileFaults();
Variants LongSumFaults();

}  // namespace opcert::calibration
