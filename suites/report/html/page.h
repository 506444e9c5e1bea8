// A page that is one file, with no script: its head, its style and its sections.
#pragma once

#include "suites/report/html/markup.h"

namespace opcert {

struct Section {
  std::string_view title;
  std::string_view explanation;
  Html body;  // Without one, the section is left out.
};

std::string Page(std::string_view title, std::string_view verdict, bool good, const Html& facts,
                 const std::vector<Section>& sections);

// Whether this build would give the page's content the same bytes.
bool HasCurrentLayout(std::string_view page);

}  // namespace opcert
