// A report as one self-contained page. Its size does not grow with the number of checks.
#pragma once

#include "suites/report/html.h"

namespace opcert {

std::string ReportHtml(const Report& report);

// The sections that a certificate's page has too.
Html MatrixSection(const std::vector<VariantReport>& variants);
Html VariantsSection(const std::vector<VariantReport>& variants);
Html WaiversSection(const std::vector<WaiverUse>& waivers, bool flag_unused);

}  // namespace opcert
