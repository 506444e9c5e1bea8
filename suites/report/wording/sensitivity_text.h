// What a report says in words of how much its checks could tell.
#pragma once

#include <string>
#include <vector>

#include "suites/report/report.h"

namespace opcert {

// "relative errors from 2e-05 fail, 98% of elements checked"
std::string SensitivityText(const Sensitivity& sensitivity);
// "2e-05", or "2e-05 (98% checked)".
std::string ShortSensitivityText(const Sensitivity& sensitivity);
// "catches errors of 1 part in 50,000". It never claims more than was measured.
std::string PlainSensitivityText(const Sensitivity& sensitivity);
// For each op, type and weight type, the weakest passing check on any variant.
std::string SensitivityTable(const std::vector<VariantReport>& variants);
// Names the first `most` of the listed cases that were inconclusive.
std::string InconclusiveText(const std::vector<InconclusiveCase>& cases, size_t most);

}  // namespace opcert
