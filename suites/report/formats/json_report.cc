#include "suites/report/formats/json_report.h"

#include <fmt/core.h>

#include "reference/input_error.h"
#include "suites/report/files.h"
#include "suites/report/formats/json_records.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {

template <class Visit>
void Members(WrongElement& e, Visit visit) {
  visit("output", e.output);
  visit("index", e.index);
  visit("expected", e.expected);
  visit("actual", e.actual);
  visit("allowed_low", e.allowed_low);
  visit("allowed_high", e.allowed_high);
}

template <class Visit>
void Members(TensorValues& t, Visit visit) {
  visit("name", t.name);
  visit("shape", t.shape);
  visit("values", t.values);
}

template <class Visit>
void Members(HeatMap& h, Visit visit) {
  visit("shape", h.shape);
  visit("values", h.values);
}

template <class Visit>
void Members(Precision& p, Visit visit) {
  visit("finding", p.finding);
  visit("passes_with", p.passes_with);
}

template <class Visit>
void Members(WorstError& w, Visit visit) {
  visit("error", w.error);
  visit("case", w.line);
  visit("message", w.message);
}

template <class Visit>
void Members(Flakiness& f, Visit visit) {
  visit("failed", f.failed);
  visit("tries", f.tries);
  visit("repeat", f.repeat);
}

template <class Visit>
void Members(Factor& f, Visit visit) {
  visit("key", f.key);
  visit("axis", f.axis);
  visit("direction", f.direction);
  visit("noun", f.noun);
  visit("role", f.role);
  visit("value", f.value);
  visit("size", f.size);
  visit("given", f.given);
  visit("implied", f.implied);
  visit("necessity", f.necessity);
  visit("stated", f.stated);
  visit("fails_with", f.fails_with);
  visit("cures", f.cures);
}

template <class Visit>
void Members(Cause& c, Visit visit) {
  visit("case", c.line);
  visit("kind", c.kind);
  visit("symptom", c.symptom);
  visit("wrong_outputs", c.wrong_outputs);
  visit("draws", c.draws);
  visit("failed", c.failed);
  visit("far_off", c.far_off);
  visit("special_data", c.special_data);
  visit("where", c.where);
  visit("factors", c.factors);
}

template <class Visit>
void Additions(FailureGroup& f, Visit visit) {
  visit("precision", f.precision);
  visit("forced", f.forced);
  visit("worst_error", f.worst_error);
  visit("flaky", f.flaky);
  visit("cut_short", f.cut_short);
  visit("causes", f.causes);
}

template <class Visit>
void Members(FailureGroup& f, Visit visit) {
  visit("backend", f.backend);
  visit("variant", f.variant);
  visit("variants", f.variants);
  visit("kind", f.kind);
  visit("count", f.count);
  visit("case", f.shrunk);
  visit("original", f.original);
  visit("message", f.message);
  visit("implementation", f.implementation);
  visit("where", f.where);
  visit("needs", f.needs);
  visit("replay", f.replay);
  visit("log", f.log);
  visit("reproduced", f.reproduced);
  visit("also", f.also);
  visit("preceded_by", f.preceded_by);
  visit("worst", f.worst);
  visit("tensors", f.tensors);
  visit("heat", f.heat);
}

template <class Visit>
void Members(Combinations& c, Visit visit) {
  visit("features", c.features);
  visit("pairs", c.pairs);
  visit("triples", c.triples);
}

template <class Visit>
void Members(CoverageRow& r, Visit visit) {
  visit("backend", r.backend);
  visit("op", r.op);
  visit("implementation", r.implementation);
  visit("checks", r.checks);
  visit("exercised", r.exercised);
  visit("feasible", r.feasible);
  visit("features", r.features);
  visit("missed", r.missed);
  visit("sets", r.sets);
}

template <class Visit>
void Members(NumberRange& r, Visit visit) {
  visit("least", r.least);
  visit("median", r.median);
  visit("most", r.most);
  visit("values", r.values);
  visit("counts", r.counts);
}

template <class Visit>
void Members(KeyRange& r, Visit visit) {
  visit("op", r.op);
  visit("key", r.key);
  visit("cases", r.cases);
  visit("words", r.words);
  visit("numbers", r.numbers);
}

template <class Visit>
void Additions(Coverage& c, Visit visit) {
  visit("ranges", c.ranges);
}

template <class Visit>
void Members(Coverage& c, Visit visit) {
  visit("reference_cases", c.reference_cases);
  visit("rows", c.rows);
}

template <class Visit>
void Members(Report& r, Visit visit) {
  visit("version", r.version);
  visit("suite", r.suite);
  visit("seed", r.seed);
  visit("shard", r.shard);
  visit("shards", r.shards);
  visit("selection", r.selection);
  visit("complete", r.complete);
  visit("seconds", r.seconds);
  visit("notes", r.notes);
  visit("failures", r.failures);
  visit("waivers", r.waivers);
  visit("variants", r.variants);
  visit("coverage", r.coverage);
}

template <class Visit>
void Members(InconclusiveCase& c, Visit visit) {
  visit("index", c.index);
  visit("case", c.line);
  visit("reason", c.reason);
  visit("variants", c.variants);
}

template <class Visit>
void Additions(Report& r, Visit visit) {
  visit("measures_sensitivity", r.measures_sensitivity);
  visit("strict", r.strict);
  visit("inconclusive", r.inconclusive);
  visit("constraints", r.constraints);
}

template <class Visit>
void Members(MostlyUnsupported& m, Visit visit) {
  visit("variant", m.variant);
  visit("op", m.op);
  visit("checks", m.checks);
  visit("unsupported", m.unsupported);
  visit("reason", m.reason);
  visit("with_reason", m.with_reason);
}

std::string ReportJson(const Report& report) {
  Report members = report;
  Counts summary = report.Summary();
  Json json = {
      {"format", Report::kFormat}, {"conforms", report.Conforms()}, {"summary", Write(summary)}};
  json.update(Write(members));
  std::vector<MostlyUnsupported> findings = FindMostlyUnsupported(report);
  json["mostly_unsupported"] = Write(findings);
  return JsonText(json, 1);
}

Report ParseReport(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != Report::kFormat) {
      throw InputError(fmt::format("the report has format {}, and this opcert reads format {}",
                                   json.at("format").dump(), Report::kFormat));
    }
    Report report{.measures_sensitivity = false};
    Read(json, report);
    return report;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("not an opcert report: {}", error.what()));
  }
}

Report ReadReport(const std::string& path) {
  const std::string text = ReadFile(path);
  try {
    return ParseReport(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace opcert
