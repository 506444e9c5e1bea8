// The JSON form of a report.
#pragma once

#include <string>
#include <string_view>

#include "suites/report/report.h"

namespace opcert {

std::string ReportJson(const Report& report);
// Throws InputError for anything but a whole report of a known format.
Report ParseReport(std::string_view json);
Report ReadReport(const std::string& path);

}  // namespace opcert
