#include "suites/report/html/page.h"

#include <algorithm>

namespace opcert {
namespace {

// Raise it with any change to a certificate's page, its style included, or stored ones no longer
// verify. The first layout had no mark.
constexpr std::string_view kLayoutMark = "<meta name=opcert-layout content=2>";

constexpr std::string_view kStyle = R"(
:root{color-scheme:light;--ink:#1b2229;--dim:#56626e;--line:#dce1e6;--paper:#fff;--well:#f4f6f8;--link:#0b57b8;
--good:#146c35;--bad:#b92127;--warn:#835600;--good-bg:#e5f4ea;--bad-bg:#fde8e8;--warn-bg:#fdf2d6}
@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark;--ink:#e4e9ee;--dim:#9aa6b2;
--line:#343c45;--paper:#14181d;--well:#1d232a;--link:#8ab8ff;--good:#62cf8a;--bad:#ff8585;--warn:#e5b84e;
--good-bg:#16301f;--bad-bg:#3d1b1d;--warn-bg:#382e12}}
body{font:14px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);max-width:1100px;
margin:0 auto;padding:20px 24px;overflow-wrap:anywhere}
h1{font-size:22px;margin:0 0 10px}h2{font-size:17px;margin:24px 0 2px}h3{font-size:13px;margin:10px 0 3px}
p{margin:2px 0 8px}.dim,dt,.remainder>summary{color:var(--dim)}a{color:var(--link)}
nav{display:flex;flex-wrap:wrap;gap:4px 16px;margin-top:10px}
code,pre,.values{font:12.5px/1.45 ui-monospace,monospace}
pre{background:var(--well);padding:6px 9px;margin:0;border-radius:4px;white-space:pre-wrap}
.replay{user-select:all}.badge{padding:1px .5em;border-radius:4px;font-weight:600}
.good{color:var(--good);background:var(--good-bg)}.bad{color:var(--bad);background:var(--bad-bg)}
.warn{color:var(--warn);background:var(--warn-bg)}.none{color:var(--dim);background:var(--well)}
.scroll{overflow-x:auto;margin-bottom:6px}
table{border-collapse:collapse;font-variant-numeric:tabular-nums;overflow-wrap:normal}
td code{display:inline-block;min-width:12em;overflow-wrap:anywhere}
th,td{text-align:left;vertical-align:top;padding:3px 14px 3px 0}
th{font-size:12px;color:var(--dim);vertical-align:bottom}tbody tr{border-top:1px solid var(--line)}
dl{display:grid;grid-template-columns:fit-content(30%) minmax(0,1fr);gap:3px 16px;margin:6px 0}dd{margin:0}
details{border-top:1px solid var(--line);padding-left:16px}
summary{cursor:pointer;padding:5px 0;text-indent:-16px}details[open]{padding-bottom:6px}
.remainder{padding-left:0}.remainder>summary{text-indent:0}
@media(min-width:601px){.name{display:inline-block;min-width:15em;text-indent:0}
details details .name{min-width:calc(15em - 16px)}}.cause{scroll-margin-top:10em}
.evidence{display:flex;flex-wrap:wrap;gap:0 28px}.evidence>div{max-width:100%}
.values td{text-align:right;padding:1px 7px;border:1px solid var(--line);white-space:nowrap}
.values td[class]{font-weight:700;text-decoration:underline}.values th{padding:1px 7px 1px 0;font-weight:400}
svg{display:block;border:1px solid var(--line);max-width:100%;box-sizing:border-box}
.legend{display:flex;flex-wrap:wrap;margin-top:4px}.legend span{padding:0 5px;font-size:11px;color:#111}
@media screen and (max-width:600px){body{padding:12px}h1{font-size:19px}
.cause dl{display:block}.cause dt{font-size:12px;margin-top:5px}table{font-size:12px}th,td{padding-right:6px}}
@media print{body{padding:0;font-size:12px;print-color-adjust:exact}nav{display:none}
h2,h3,summary{break-after:avoid}tr,svg{break-inside:avoid}.scroll{overflow:visible}
table{overflow-wrap:anywhere}.values tr{display:flex;flex-wrap:wrap}
:is(.failure,.remainder)::details-content{content-visibility:visible}}
)";

}  // namespace

std::string Page(std::string_view title, std::string_view verdict, bool good, const Html& facts,
                 const std::vector<Section>& sections) {
  Html links;
  Html content;
  for (const Section& section : sections) {
    if (section.body.Empty()) continue;
    std::string id(section.title);
    std::ranges::replace(id, ' ', '-');
    links += Html::Of("<a href=\"#{}\">{}</a>\n", id, section.title);
    content += Html::Of("<section id=\"{}\"><h2>{}</h2><p class=dim>{}</p>\n{}</section>\n", id,
                        section.title, section.explanation, section.body);
  }
  const Html body = Html::Of("<header><h1>{} {}</h1>\n{}<nav>\n{}</nav></header>\n<main>{}</main>",
                             Badge(good ? "good" : "bad", verdict), title, facts, links, content);
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n{}\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
      "style-src 'unsafe-inline'\">\n"
      "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n<title>{}</title>\n"
      "<style>{}</style></head>\n<body>{}</body></html>\n",
      kLayoutMark, Html::Of("{}: {}", verdict, title).Markup(), kStyle, body.Markup());
}

bool HasCurrentLayout(std::string_view page) { return page.find(kLayoutMark) != page.npos; }

}  // namespace opcert
