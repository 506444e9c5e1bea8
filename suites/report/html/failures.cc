#include "suites/report/html/failures.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "suites/report/html/evidence.h"
#include "suites/report/text.h"
#include "suites/report/wording/terminal_report.h"

namespace opcert {
namespace {

// Up to this many are all open. More get an index, and only the first is open.
constexpr size_t kFewFailures = 3;
constexpr size_t kListedFailures = 10;
constexpr size_t kFailuresWithEvidence = 200;

// A failure's place in the report. Links use it, since an op's name may be any text.
using Place = int64_t;
using PlacesByOp = std::map<std::string, std::vector<Place>>;

Html LinkTo(Place place, const Html& label) {
  return Html::Of("<a href=\"#failure-{}\">{}</a>", std::to_string(place + 1), label);
}

PlacesByOp GroupByOp(const std::vector<FailureGroup>& failures) {
  PlacesByOp by_op;
  for (Place place = 0; place < std::ssize(failures); ++place) {
    by_op[failures[place].Op()].push_back(place);
  }
  return by_op;
}

// A line for each backend and kind, which names the ops.
Html IndexOf(const std::vector<FailureGroup>& failures) {
  std::map<std::pair<std::string, FailureKind>, PlacesByOp> lines;
  for (Place place = 0; place < std::ssize(failures); ++place) {
    const FailureGroup& failure = failures[place];
    lines[{failure.backend, failure.kind}][failure.Op()].push_back(place);
  }
  Html index;
  for (const auto& [line, by_op] : lines) {
    Html links;
    for (const auto& [op, places] : by_op) {
      links += Html::Of("{}{}", links.Empty() ? "" : ", ", LinkTo(places[0], op));
      if (places.size() > 1) links += Html::Of("&nbsp;({})", std::ssize(places));
    }
    index +=
        Html::Of("<p>{} <b>{}</b>: {}</p>\n", Badge("bad", Name(line.second)), line.first, links);
  }
  return Html::Of("<div class=index>{}</div>\n", index);
}

Html FactsOf(const FailureGroup& failure) {
  return Facts({
      {"message", Abridged(failure.message) == failure.message ? "" : failure.message},
      {"precision", failure.precision.finding},
      {"case", Code(failure.shrunk)},
      {"after", Code(fmt::to_string(fmt::join(failure.preceded_by, "; ")))},
      {"worst", WorstErrorText(failure)},
      {"worst in", Code(WorstCaseText(failure))},
      {"flaky", FlakyText(failure)},
      {"where", failure.where},
      {"needs", fmt::to_string(fmt::join(failure.needs, ", "))},
      {"forced", ForcedText(failure)},
      {"also", Code(fmt::to_string(fmt::join(failure.also, "; ")))},
      {"kernel", failure.implementation},
      {"seen", Html::Of("in {}, on {}", Counted(failure.count, "check"),
                        fmt::to_string(fmt::join(failure.variants, ", ")))},
      {"note", NoteText(failure)},
      {"original", Code(failure.original == failure.shrunk ? "" : failure.original)},
      {"printed", failure.log.empty() ? Html() : Html::Of("<pre>{}</pre>", failure.log)},
      {"replay", Html::Of("<pre class=replay>{}</pre>", failure.replay)},
  });
}

// The target of its links is inside the fold, so that following one opens it.
Html EntryOf(const FailureGroup& failure, Place place, bool open, bool with_evidence) {
  return Html::Of(
      "<details class=failure{}><summary>{} <b>{}</b> on {}: {}</summary>\n"
      "<div class=cause id=failure-{}>{}{}</div></details>\n",
      open ? " open" : "", Badge("bad", Name(failure.kind)), failure.Op(),
      VariantReport{failure.backend, failure.variant}.Label(), Abridged(failure.message),
      std::to_string(place + 1), FactsOf(failure), with_evidence ? EvidenceHtml(failure) : Html());
}

}  // namespace

Section FailuresSection(const std::vector<FailureGroup>& failures) {
  const bool few = failures.size() <= kFewFailures;
  Html body = few ? Html() : IndexOf(failures);
  Html rest;
  size_t entries = 0;
  for (const auto& [op, places] : GroupByOp(failures)) {
    for (const Place place : places) {
      (entries < kListedFailures ? body : rest) +=
          EntryOf(failures[place], place, few || entries == 0, entries < kFailuresWithEvidence);
      ++entries;
    }
  }
  if (entries > kFailuresWithEvidence) {
    rest += Html::Of(
        "<p class=dim>Values and heat maps are shown for the first {} causes; the JSON "
        "report has all.</p>",
        int64_t{kFailuresWithEvidence});
  }
  if (!rest.Empty()) body += Remainder(Counted(entries - kListedFailures, "more cause"), rest);
  return {"Failures", "One entry for each cause, shown by its smallest case.", body};
}

std::map<std::string, Html> FailureLinks(const std::vector<FailureGroup>& failures) {
  std::map<std::string, Html> links;
  for (const auto& [op, places] : GroupByOp(failures)) {
    links[op] = LinkTo(places[0], Html::Of("{} of failure", Counted(std::ssize(places), "cause")));
  }
  return links;
}

}  // namespace opcert
