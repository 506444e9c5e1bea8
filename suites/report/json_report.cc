#include "suites/report/json_report.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "reference/input_error.h"

namespace opcert {
namespace {

using Json = nlohmann::ordered_json;

// Each record lists its members once, for writing and for reading.
template <class Visit>
void Members(Counts& c, Visit visit) {
  visit("checks", c.checks);
  visit("passed", c.passed);
  visit("failed", c.failed);
  visit("unsupported", c.unsupported);
  visit("inconclusive", c.inconclusive);
  visit("waived", c.waived);
}

template <class Visit>
void Members(Cell& c, Visit visit) {
  visit("op", c.op);
  visit("type", c.type);
  Members(c.counts, visit);
  visit("tolerance_used", c.tolerance_used);
}

template <class Visit>
void Members(VariantReport& v, Visit visit) {
  visit("backend", v.backend);
  visit("variant", v.variant);
  visit("declarations", v.declarations);
  visit("results", v.cells);
  visit("unsupported_reasons", v.unsupported_reasons);
}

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
  visit("preceded_by", f.preceded_by);
  visit("worst", f.worst);
  visit("tensors", f.tensors);
  visit("heat", f.heat);
}

template <class Visit>
void Members(WaiverUse& w, Visit visit) {
  visit("source", w.source);
  visit("name", w.name);
  visit("reason", w.reason);
  visit("link", w.link);
  visit("waived", w.waived);
  visit("passed", w.passed);
  visit("example", w.example);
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

template <class T>
concept Record = requires(T& value) {
  Members(value, [](const char*, auto&) {});
};
template <class T>
concept Optional = requires(T& value) {
  value.has_value();
};
template <class T>
concept List = requires(T& value) {
  value.emplace_back();
};

template <class T>
Json Write(T& value) {
  if constexpr (Record<T>) {
    Json object;
    Members(value, [&](const char* name, auto& member) { object[name] = Write(member); });
    return object;
  } else if constexpr (Optional<T>) {
    return value ? Write(*value) : Json();
  } else if constexpr (List<T>) {
    Json array = Json::array();
    for (auto& item : value) array.push_back(Write(item));
    return array;
  } else if constexpr (std::is_same_v<T, FailureKind>) {
    return Name(value);
  } else if constexpr (std::is_same_v<T, double>) {
    // JSON has no number for these.
    if (std::isfinite(value)) return value;
    return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  } else {
    return value;
  }
}

template <class T>
void Read(const Json& json, T& value) {
  if constexpr (Record<T>) {
    Members(value, [&](const char* name, auto& member) { Read(json.at(name), member); });
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) Read(json, value.emplace());
  } else if constexpr (List<T>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) Read(item, value.emplace_back());
  } else if constexpr (std::is_same_v<T, FailureKind>) {
    value = ParseFailureKind(json.get<std::string>());
  } else if constexpr (std::is_same_v<T, double>) {
    value = json.is_string() ? std::strtod(json.get<std::string>().c_str(), nullptr)
                             : json.get<double>();
  } else {
    json.get_to(value);
  }
}

}  // namespace

std::string ReportJson(const Report& report) {
  Report members = report;
  Counts summary = report.Summary();
  Json json = {
      {"format", Report::kFormat}, {"conforms", report.Conforms()}, {"summary", Write(summary)}};
  json.update(Write(members));
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Report ParseReport(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != Report::kFormat) {
      throw InputError(fmt::format("the report has format {}, and this opcert reads format {}",
                                   json.at("format").dump(), Report::kFormat));
    }
    Report report;
    Read(json, report);
    return report;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("not an opcert report: {}", error.what()));
  }
}

}  // namespace opcert
