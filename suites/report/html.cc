#include "suites/report/html.h"

#include <algorithm>

#include "suites/report/text.h"

namespace opcert {
namespace {

constexpr std::string_view kStyle = R"(
:root{color-scheme:light dark;--ink:#1b2229;--dim:#5a6672;--line:#dce1e6;--paper:#fff;--well:#f4f6f8;
--good:#17743a;--bad:#c1272d;--warn:#8f5f00;--good-bg:#e5f4ea;--bad-bg:#fde8e8;--warn-bg:#fdf2d6}
@media(prefers-color-scheme:dark){:root{--ink:#e4e9ee;--dim:#9aa6b2;--line:#343c45;--paper:#14181d;
--well:#1d232a;--good:#62cf8a;--bad:#ff8585;--warn:#e5b84e;--good-bg:#16301f;--bad-bg:#3d1b1d;--warn-bg:#382e12}}
body{font:14px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:1180px;
margin:0 auto;padding:20px 24px}
h1{font-size:22px;margin:0 0 10px;overflow-wrap:anywhere}h2{font-size:17px;margin:26px 0 2px}
h3{font-size:13px;margin:10px 0 3px}p{margin:2px 0 10px}.dim,dt{color:var(--dim)}
code,pre,.values{font:12.5px/1.45 ui-monospace,monospace}code{overflow-wrap:anywhere}
pre{background:var(--well);padding:6px 9px;margin:0;border-radius:4px;white-space:pre-wrap;overflow-wrap:anywhere}
.replay{user-select:all}.badge{padding:2px 10px;border-radius:4px;margin-right:8px;font-weight:600}
.good{color:var(--good);background:var(--good-bg)}.bad{color:var(--bad);background:var(--bad-bg)}
.warn{color:var(--warn);background:var(--warn-bg)}.none{color:var(--dim);background:var(--well)}
.scroll{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{text-align:left;vertical-align:top;padding:3px 14px 3px 0}
th{font-size:12px;color:var(--dim);vertical-align:bottom}tbody tr{border-top:1px solid var(--line)}
.gauge{min-width:74px;padding:1px 6px 4px;border-radius:3px;font-size:12px;white-space:nowrap}
.gauge i{display:block;height:3px;background:currentColor}
dl{display:grid;grid-template-columns:max-content minmax(0,1fr);gap:3px 16px;margin:6px 0}
dd{margin:0;overflow-wrap:anywhere}
details{border:1px solid var(--line);border-radius:6px;padding:8px 12px;margin:8px 0}
summary{cursor:pointer;overflow-wrap:anywhere}.evidence{display:flex;flex-wrap:wrap;gap:0 28px}
.evidence>div{max-width:100%;overflow-x:auto}.values td{text-align:right;padding:1px 7px;border:1px solid var(--line)}
.values th{padding:1px 7px 1px 0;font-weight:400}svg{display:block;border:1px solid var(--line)}
.legend span{padding:0 5px;font-size:11px;color:#111}.legend{margin-top:4px;white-space:nowrap}
)";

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

Html Table(const HtmlRow& heads, const std::vector<HtmlRow>& rows) {
  if (rows.empty()) return {};
  Html head;
  for (const Html& cell : heads) head += Html::Of("<th>{}</th>", cell);
  Html body;
  for (const HtmlRow& row : rows) {
    Html cells;
    for (const Html& cell : row) cells += Html::Of("<td>{}</td>", cell);
    body += Html::Of("<tr>{}</tr>\n", cells);
  }
  return Html::Of(
      "<div class=scroll><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n",
      head, body);
}

Html Facts(const std::vector<std::pair<std::string, Html>>& facts) {
  Html items;
  for (const auto& [name, value] : facts) {
    if (!value.Empty()) items += Html::Of("<dt>{}</dt><dd>{}</dd>\n", name, value);
  }
  return items.Empty() ? items : Html::Of("<dl>{}</dl>\n", items);
}

Html Section(std::string_view title, std::string_view explanation, const Html& body) {
  if (body.Empty()) return body;
  return Html::Of("<section><h2>{}</h2><p class=dim>{}</p>\n{}</section>\n", title, explanation,
                  body);
}

Html Gauge(const Html& label, double share, std::string_view state, std::string_view tooltip) {
  return Html::Of(R"(<div class="gauge {}" title="{}">{}<i style="width:{}%"></i></div>)", state,
                  tooltip, label, fmt::format("{:.0f}", 100 * std::clamp(share, 0.0, 1.0)));
}

std::string Page(std::string_view title, std::string_view verdict, bool good, const Html& body) {
  const Html head = Html::Of(
      "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
      "style-src 'unsafe-inline'\">\n"
      "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n<title>{}: {}</title>",
      verdict, title);
  const Html main = Html::Of("<h1><span class=\"badge {}\">{}</span> {}</h1>\n{}",
                             good ? "good" : "bad", verdict, title, body);
  return fmt::format("{}\n<style>{}</style></head>\n<body>{}</body></html>\n", head.Markup(),
                     kStyle, main.Markup());
}

}  // namespace opcert
