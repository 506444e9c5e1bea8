// The results of every op on a page: families fold into ops, and ops into a table of their types.
#pragma once

#include <map>

#include "suites/report/html/page.h"
#include "suites/report/report.h"

namespace opcert {

// `links` leads from an op to its failures.
Section ResultsSection(const std::vector<VariantReport>& variants,
                       const std::map<std::string, Html>& links = {});

}  // namespace opcert
