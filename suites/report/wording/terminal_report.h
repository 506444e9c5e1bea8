// A report as a person reads it in a terminal or a CI log.
#pragma once

#include <string>

#include "suites/report/report.h"

namespace opcert {

// Whether stdout is a terminal and NO_COLOR is not set.
bool UseColor();

std::string Painted(std::string_view text, bool good, bool color);
std::string CountsText(const Counts& counts);
std::string PrecisionText(const Precision& precision);
// These five are empty where there is nothing to say.
std::string ForcedText(const FailureGroup& failure);
std::string WorstErrorText(const FailureGroup& failure);
std::string WorstCaseText(const FailureGroup& failure);
std::string FlakyText(const FailureGroup& failure);
std::string NoteText(const FailureGroup& failure);
std::string FailureText(const FailureGroup& failure, bool color);
std::string WaiverText(const std::vector<WaiverUse>& waivers, bool flag_unused);
std::string ReportText(const Report& report, bool color);

}  // namespace opcert
