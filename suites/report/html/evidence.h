// What a failure's smallest case looks like: a heat map of its error, and its tensors.
#pragma once

#include "suites/report/html/markup.h"
#include "suites/report/report.h"

namespace opcert {

Html EvidenceHtml(const FailureGroup& failure);

}  // namespace opcert
