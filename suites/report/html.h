// The pieces of a self-contained page. It has no script, and text reaches it only through Html's
// escaping constructor.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "suites/report/report.h"

namespace opcert {

class Html {
 public:
  Html() = default;
  // These are implicit, so that text is escaped wherever markup is expected.
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  Html(int64_t number);

  // `markup` is a literal, in which each {} takes one part.
  template <size_t kSize, class... Parts>
  static Html Of(const char (&markup)[kSize], const Parts&... parts) {
    return Filled(markup, Html(parts).markup_...);
  }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  bool Empty() const { return markup_.empty(); }
  const std::string& Markup() const { return markup_; }

 private:
  template <class... Texts>
  static Html Filled(const char* markup, const Texts&... texts) {
    Html html;
    html.markup_ = fmt::vformat(markup, fmt::make_format_args(texts...));
    return html;
  }

  std::string markup_;
};

using HtmlRow = std::vector<Html>;

// Both are empty without rows.
Html Table(const HtmlRow& heads, const std::vector<HtmlRow>& rows);
// Leaves out the facts that are empty.
Html Facts(const std::vector<std::pair<std::string, Html>>& facts);
// Empty without a body.
Html Section(std::string_view title, std::string_view explanation, const Html& body);
// A number over a bar that is filled to `share`. `state` is good, bad, warn or none.
Html Gauge(const Html& label, double share, std::string_view state, std::string_view tooltip);
std::string Page(std::string_view title, std::string_view verdict, bool good, const Html& body);

}  // namespace opcert
