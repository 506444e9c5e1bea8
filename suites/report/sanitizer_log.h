// The report of ASan, UBSan, TSan or their kin in a backend's output. Its finding comes first, and
// is followed by far more than a reader wants.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opcert {

// Keeps the last `bytes` of a growing log, and before those as many from the start of a report.
void TrimLog(size_t bytes, std::string& log);

// These are empty if the log holds no report.
// Such as "AddressSanitizer: heap-use-after-free k.c:7 in run". It holds no address.
std::string SanitizerSummary(std::string_view log);
// What went wrong, the top frames, the object that was missed, and the summary.
std::vector<std::string> SanitizerFinding(std::string_view log);

}  // namespace opcert
