// One group of failures on the page: its replay command, heat map and values.
#pragma once

#include "suites/report/html.h"

namespace opcert {

Html FailureHtml(const FailureGroup& failure, bool open, bool with_evidence);

}  // namespace opcert
