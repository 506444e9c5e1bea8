#include "suites/report/html/markup.h"

#include "suites/report/text.h"

namespace opcert {
namespace {

// It scrolls by itself where it is too wide, and takes the focus so that keys can scroll it.
Html Framed(const Html& head, const Html& rows) {
  if (rows.Empty()) return {};
  return Html::Of(
      "<div class=scroll tabindex=0><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table>"
      "</div>\n",
      head, rows);
}

}  // namespace

Html::Html(std::string_view text) {
  for (const char c : Printable(text, true)) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    markup_ += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
}

Html::Html(int64_t number) : markup_(std::to_string(number)) {
  for (int64_t at = std::ssize(markup_) - 3; at > (number < 0 ? 1 : 0); at -= 3) {
    markup_.insert(markup_.begin() + at, ',');
  }
}

Html Code(std::string_view text) {
  return text.empty() ? Html() : Html::Of("<code>{}</code>", text);
}

Html Table(const HtmlRow& heads, const std::vector<HtmlRow>& rows, size_t shown) {
  Html head;
  for (const Html& cell : heads) head += Html::Of("<th>{}</th>", cell);
  Html first;
  Html rest;
  for (size_t i = 0; i < rows.size(); ++i) {
    Html cells;
    for (const Html& cell : rows[i]) cells += Html::Of("<td>{}</td>", cell);
    (i < shown ? first : rest) += Html::Of("<tr>{}</tr>\n", cells);
  }
  Html table = Framed(head, first);
  if (rows.size() > shown)
    table += Remainder(Counted(rows.size() - shown, "more row"), Framed(head, rest));
  return table;
}

Html Facts(const std::vector<std::pair<std::string, Html>>& facts) {
  Html items;
  for (const auto& [name, value] : facts) {
    if (!value.Empty()) items += Html::Of("<dt>{}</dt><dd>{}</dd>\n", name, value);
  }
  return items.Empty() ? items : Html::Of("<dl>{}</dl>\n", items);
}

Html Fold(const Html& summary, const Html& body, bool open) {
  if (body.Empty()) return {};
  return Html::Of("<details{}><summary>{}</summary>\n{}</details>\n", open ? " open" : "", summary,
                  body);
}

Html Remainder(const Html& summary, const Html& body) {
  if (body.Empty()) return {};
  return Html::Of("<details class=remainder><summary>{}</summary>\n{}</details>\n", summary, body);
}

Html Badge(std::string_view state, const Html& label) {
  return Html::Of(R"(<span class="badge {}">{}</span>)", state, label);
}

Html Counted(int64_t count, std::string_view noun) {
  return Html::Of("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Html Tally(const std::vector<std::pair<int64_t, std::string_view>>& counts) {
  Html tally;
  for (const auto& [count, name] : counts) {
    if (count > 0) tally += Html::Of("{}{}&nbsp;{}", tally.Empty() ? "" : ", ", count, name);
  }
  return tally;
}

}  // namespace opcert
