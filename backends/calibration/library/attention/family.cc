#include "backends/calibration/library/attention/family.h"

namespace opcert::library {

Family AttentionFamily() { return FusedAttention() + CacheAppend() + MergeStates() + Rope(); }

}  // namespace opcert::library
