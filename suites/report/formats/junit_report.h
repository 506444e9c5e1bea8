// A report as JUnit XML: a test suite for each variant, and a test case for each op and type.
#pragma once

#include <string>

#include "suites/report/report.h"

namespace opcert {

std::string ReportJunit(const Report& report);

}  // namespace opcert
