#include "backends/calibration/library/families.h"

namespace opcert::library {

Family RoutingKernels();
Family ExpertProductKernels();

Family ExpertFamily() { return RoutingKernels() + ExpertProductKernels(); }

}  // namespace opcert::library
