#include "suites/certify/records.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/input_error.h"
#include "suites/report/formats/json_records.h"

namespace opcert {

template <class Visit>
void Members(VariantFacts& v, Visit visit) {
  visit("name", v.name);
  visit("environment", v.environment);
  visit("declarations", v.declarations);
}

template <class Visit>
void Members(Plan& p, Visit visit) {
  visit("opcert", p.opcert);
  visit("profile", p.profile);
  visit("profile_sha256", p.profile_sha256);
  visit("list_sha256", p.list_sha256);
  visit("generator_sha256", p.generator_sha256);
  visit("seed", p.seed);
  visit("fresh_seed", p.fresh_seed);
  visit("shard", p.shard);
  visit("shards", p.shards);
  visit("backend", p.backend);
  visit("plugin_sha256", p.plugin_sha256);
  visit("variants", p.variants);
  visit("waivers_sha256", p.waivers_sha256);
  if (p.format >= kConstrainedFormat) visit("where", p.where);
}

template <class Visit>
void Members(OpStanding& s, Visit visit) {
  visit("op", s.op);
  visit("required", s.required);
  visit("passed", s.passed);
  visit("inconclusive", s.inconclusive);
  visit("waived", s.waived);
}

template <class Visit>
void Additions(OpStanding& s, Visit visit) {
  visit("sensitivity", s.sensitivity);
}

template <class Visit>
void Members(DeclarationUse& d, Visit visit) {
  visit("name", d.name);
  visit("value", d.value);
  visit("checks", d.checks);
  visit("ops", d.ops);
  visit("variants", d.variants);
}

template <class Visit>
void Members(FeatureSupport& f, Visit visit) {
  visit("feature", f.feature);
  visit("cases", f.cases);
  visit("passed", f.passed);
}

template <class Visit>
void Members(Refusal& r, Visit visit) {
  visit("rule", r.rule);
  visit("subject", r.subject);
  visit("count", r.count);
  visit("example", r.example);
  visit("detail", r.detail);
}

template <class Visit>
void Members(Certificate& c, Visit visit) {
  visit("issued", c.issued);
  visit("refusals", c.refusals);
  visit("plan", c.plan);
  visit("ops", c.ops);
  visit("optional", c.optional);
  visit("waivers", c.waivers);
  visit("variants", c.variants);
  visit("files", c.files);
}

template <class Visit>
void Additions(Certificate& c, Visit visit) {
  visit("declarations", c.declarations);
}

namespace {

// With malformed UTF-8 replaced.
std::string AsStored(const std::string& text) {
  return Json::parse(JsonText(text, -1)).get<std::string>();
}

int FormatIn(const Json& json) {
  const Json& format = json.at("format");
  if (format.is_number_integer() && format >= 1 && format <= kConstrainedFormat) return format;
  throw InputError(fmt::format("it has format {}, and this opcert reads formats 1 to {}",
                               format.dump(), kConstrainedFormat));
}

// There are many of these, so what is empty is left out.
Json CheckJson(const CheckRecord& check) {
  Json json = {{"verdict", Name(check.verdict)}};
  if (check.verdict == Verdict::kFail || check.verdict == Verdict::kWaived)
    json["kind"] = Name(check.kind);
  if (!check.message.empty()) json["message"] = check.message;
  if (!check.implementation.empty()) json["implementation"] = check.implementation;
  if (check.tolerance_used > 0) json["tolerance_used"] = check.tolerance_used;
  if (!check.declared.empty()) json["declared"] = check.declared;
  if (auto sensitivity = check.sensitivity) json["sensitivity"] = Write(*sensitivity);
  if (!check.witness.empty()) json["witness"] = check.witness;
  if (check.blind) json["blind"] = true;
  return json;
}

CaseRecord ReadRecord(const Json& json, size_t variants) {
  CaseRecord record{json.at("index").get<int64_t>(), json.at("case").get<std::string>()};
  for (const Json& check : json.at("checks")) {
    record.checks.push_back({ParseVerdict(check.at("verdict").get<std::string>()),
                             ParseFailureKind(check.value("kind", "mismatch")),
                             check.value("message", ""), check.value("implementation", ""),
                             check.value("tolerance_used", 0.0),
                             check.value("declared", std::vector<Texts>())});
    CheckRecord& read = record.checks.back();
    Read(check.value("sensitivity", Json()), read.sensitivity);
    read.witness = check.value("witness", "");
    read.blind = check.value("blind", false);
  }
  if (record.checks.size() != variants) throw InputError("it lacks one check for each variant");
  return record;
}

}  // namespace

Texts Plan::Identity() const {
  Texts identity = {{"opcert version", opcert},
                    {"profile", profile},
                    {"constraints", where},
                    {"profile's SHA-256", profile_sha256},
                    {"profile's list", list_sha256},
                    {"sweep generator", generator_sha256},
                    {"seed", std::to_string(seed)},
                    {"backend", backend},
                    {"plugin's SHA-256", plugin_sha256},
                    {"waivers' SHA-256", fmt::to_string(fmt::join(waivers_sha256, " "))}};
  for (const VariantFacts& variant : variants) {
    identity["list of variants"] += variant.name + " ";
    for (const auto& [name, value] : variant.declarations) {
      identity["variant " + variant.name + "'s " + name] = AsStored(value);
    }
  }
  return identity;
}

std::string Refusal::Text() const {
  const char* format =
      rule == "failed"        ? "{1} check(s) failed on {0}; one: {2}"
      : rule == "unsupported" ? "no variant supports {1} required case(s) of {0}; one: {2}"
      : rule == "declarations"
          ? "{1} required case(s) pass only under {0}, which the profile does not accept"
      : rule == "blind" ? "{1} required case(s) of {0} prove nothing under what is declared, on "
                          "any data; one: {2}"
      : rule == "empty" ? "no required case of {0} passed, so nothing of it is certified; {2}"
      : rule == "inconclusive" ? "{1} required case(s) of {0} are inconclusive; {2}"
                               : "{1} case(s) of {0} are waived; {2}";
  return fmt::format(fmt::runtime(format), subject, count, detail);
}

std::string Certificate::Verdict() const {
  if (!Granted()) return "refused";
  const auto used = [](const WaiverUse& use) { return use.waived > 0; };
  return fmt::format("certified{}{}", plan.where.empty() ? "" : "_within_constraints",
                     std::ranges::any_of(waivers, used) ? "_with_waivers" : "");
}

std::string PlanLine(const Plan& plan) {
  Plan members = plan;
  return JsonText({{"format", plan.format}, {"plan", Write(members)}}, -1);
}

std::string RecordLine(const CaseRecord& record) {
  Json json = {{"index", record.index}, {"case", record.line}};
  for (const CheckRecord& check : record.checks) json["checks"].push_back(CheckJson(check));
  return JsonText(json, -1);
}

Results ParseResults(std::string_view text, const std::string& path) {
  Results results;
  for (int64_t number = 1; number == 1 || !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    try {
      const Json json = Json::parse(line);
      if (number == 1) {
        results.plan.format = FormatIn(json);
        Read(json.at("plan"), results.plan);
      } else {
        results.cases.push_back(ReadRecord(json, results.plan.variants.size()));
      }
    } catch (const std::exception& error) {
      throw InputError(fmt::format("{}:{} cannot be read: {}", path, number, error.what()));
    }
  }
  return results;
}

std::string CertificateJson(const Certificate& certificate) {
  Certificate members = certificate;
  Json json = {{"format", certificate.plan.format}, {"verdict", certificate.Verdict()}};
  json.update(Write(members, certificate.plan.MeasuresSensitivity()));
  // Only reports have it: a stored certificate must come out the same.
  for (Json& variant : json["variants"]) variant.erase("unsupported_reasons_by_op");
  return JsonText(json, 1);
}

Certificate ParseCertificateSeal(std::string_view text, const std::string& path) {
  try {
    const Json json = Json::parse(text);
    FormatIn(json);
    return {.issued = json.at("issued").get<std::string>(), .files = json.at("files").get<Texts>()};
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{} is not a certificate: {}", path, error.what()));
  }
}

std::string FirstDifference(std::string_view a, std::string_view b) {
  const Json patch = Json::diff(Json::parse(a), Json::parse(b));
  return patch.empty() ? "" : patch[0].at("path").get<std::string>();
}

}  // namespace opcert
