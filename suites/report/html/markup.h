// The pieces of a page. Text reaches it only through Html's escaping constructor.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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
  bool operator==(const Html&) const = default;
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

// Each of these is empty if it has nothing to show.
Html Code(std::string_view text);
// Rows past the first `shown` are folded.
Html Table(const HtmlRow& heads, const std::vector<HtmlRow>& rows, size_t shown = SIZE_MAX);
// Leaves out the facts that are empty.
Html Facts(const std::vector<std::pair<std::string, Html>>& facts);
// A line that opens to show `body`.
Html Fold(const Html& summary, const Html& body, bool open = false);
// The rest of a long list. It is folded on a screen, and open in print.
Html Remainder(const Html& summary, const Html& body);

// `state` is good, bad, warn or none.
Html Badge(std::string_view state, const Html& label);
// "1 op", or "1,200 ops".
Html Counted(int64_t count, std::string_view noun);
// "3 failed, 1,200 passed", without the zeros. It gives no total, so as not to read as a rate.
Html Tally(const std::vector<std::pair<int64_t, std::string_view>>& counts);

}  // namespace opcert
