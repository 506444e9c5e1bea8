#include "suites/report/report.h"

#include <algorithm>
#include <array>
#include <utility>

#include "reference/input_error.h"

namespace opcert {
namespace {

constexpr std::array<std::string_view, 5> kVerdicts = {"pass", "fail", "unsupported",
                                                       "inconclusive", "waived"};
constexpr std::array<std::string_view, 8> kKinds = {
    "mismatch", "shape", "memory",           "crash",
    "timeout",  "error", "nondeterministic", "accepted_invalid"};
constexpr std::array<std::string_view, 5> kSymptoms = {"none", "slight", "gross", "vanished",
                                                       "not_finite"};
constexpr std::array<std::string_view, 10> kRoles = {
    "float_type", "integer_type", "memory_layout", "address", "second_run",
    "option",     "number",       "extent",        "data",    "harness"};
constexpr std::array<std::string_view, 4> kNecessities = {"unproven", "spare", "needed", "forced"};

template <class Enum, class Names>
Enum Parse(std::string_view what, const Names& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw InputError(UnknownName(what, name, {names.begin(), names.end()}));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view Version() { return OPCERT_VERSION; }

std::string_view Name(Verdict verdict) { return kVerdicts[static_cast<size_t>(verdict)]; }
std::string_view Name(FailureKind kind) { return kKinds[static_cast<size_t>(kind)]; }
Verdict ParseVerdict(std::string_view name) { return Parse<Verdict>("verdict", kVerdicts, name); }
FailureKind ParseFailureKind(std::string_view name) {
  return Parse<FailureKind>("kind", kKinds, name);
}

std::string_view Name(Symptom symptom) { return kSymptoms[static_cast<size_t>(symptom)]; }
std::string_view Name(Factor::Role role) { return kRoles[static_cast<size_t>(role)]; }
std::string_view Name(Factor::Necessity necessity) {
  return kNecessities[static_cast<size_t>(necessity)];
}
void ReadName(std::string_view name, FailureKind& kind) { kind = ParseFailureKind(name); }
void ReadName(std::string_view name, Symptom& symptom) {
  symptom = Parse<Symptom>("symptom", kSymptoms, name);
}
void ReadName(std::string_view name, Factor::Role& role) {
  role = Parse<Factor::Role>("role", kRoles, name);
}
void ReadName(std::string_view name, Factor::Necessity& necessity) {
  necessity = Parse<Factor::Necessity>("necessity", kNecessities, name);
}

const Factor* Cause::Find(std::string_view key, int64_t axis) const {
  const auto found = std::ranges::find_if(
      factors, [&](const Factor& f) { return f.key == key && f.axis == axis; });
  return found == factors.end() ? nullptr : &*found;
}

void Counts::Add(Verdict verdict) {
  ++checks;
  ++*std::array{&passed, &failed, &unsupported, &inconclusive,
                &waived}[static_cast<size_t>(verdict)];
}

Counts& Counts::operator+=(const Counts& other) {
  checks += other.checks;
  passed += other.passed;
  failed += other.failed;
  unsupported += other.unsupported;
  inconclusive += other.inconclusive;
  waived += other.waived;
  return *this;
}

void Weaken(std::optional<Sensitivity>& weakest, const std::optional<Sensitivity>& other) {
  if (other) weakest = weakest ? weakest->Weakest(*other) : other;
}

std::string VariantReport::Label() const {
  return variant == "default" ? backend : backend + ":" + variant;
}

Counts VariantReport::Total() const {
  Counts total;
  for (const Cell& cell : cells) total += cell.counts;
  return total;
}

Cell& VariantReport::CellFor(std::string_view op, std::string_view type, std::string_view wtype) {
  using Key = std::array<std::string_view, 3>;
  const Key wanted = {op, type, wtype};
  const auto key = [](const Cell& c) { return Key{c.op, c.type, c.wtype}; };
  const auto cell = std::partition_point(cells.begin(), cells.end(),
                                         [&](const Cell& c) { return key(c) < wanted; });
  if (cell != cells.end() && key(*cell) == wanted) return *cell;
  return *cells.insert(cell, {std::string(op), std::string(type), std::string(wtype)});
}

void VariantReport::Add(const Cell& cell) {
  Cell& total = CellFor(cell.op, cell.type, cell.wtype);
  total.counts += cell.counts;
  total.tolerance_used = std::max(total.tolerance_used, cell.tolerance_used);
  Weaken(total.sensitivity, cell.sensitivity);
  total.failed_digest += cell.failed_digest;
}

void VariantReport::JoinWeightTypes() {
  for (Cell& cell : std::exchange(cells, {})) {
    cell.wtype.clear();
    Add(cell);
  }
}

void WaiverUse::Add(const WaiverUse& other) {
  const auto rank = [](std::string_view line) { return std::pair(line.size(), line); };
  if (other.waived > 0 && (waived == 0 || rank(other.example) < rank(example))) {
    example = other.example;
  }
  waived += other.waived;
  passed += other.passed;
}

Counts Report::Summary() const {
  Counts total;
  for (const VariantReport& variant : variants) total += variant.Total();
  return total;
}

std::vector<std::string> Report::IdleBackends() const {
  std::map<std::string, int64_t> passes;
  for (const VariantReport& variant : variants) passes[variant.backend] += variant.Total().passed;
  std::vector<std::string> idle;
  for (const auto& [backend, passed] : passes) {
    if (passed == 0 && shards == 1) idle.push_back(backend);
  }
  return idle;
}

bool Report::Conforms() const {
  return complete && Summary().failed == 0 && !FailsStrictly() && IdleBackends().empty();
}

}  // namespace opcert
