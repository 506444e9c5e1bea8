// A report as one self-contained page. Its size does not grow with the number of checks.
#pragma once

#include "suites/report/html/page.h"
#include "suites/report/report.h"

namespace opcert {

std::string ReportHtml(const Report& report);

// A certificate's page has these sections too.
Section VariantsSection(const std::vector<VariantReport>& variants);
Section WaiversSection(const std::vector<WaiverUse>& waivers, bool flag_unused);
// Whether a page of any layout gives the variant's counts.
bool StatesVariant(std::string_view page, const VariantReport& variant);

}  // namespace opcert
