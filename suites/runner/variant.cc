#include "suites/runner/variant.h"

#include <fmt/core.h>

#include "generators/case/input_names.h"
#include "generators/case/op_generator.h"
#include "reference/input_error.h"

namespace opcert {

namespace {

constexpr std::string_view kWhere = "where";
constexpr std::string_view kWhereOp = "where.";

}  // namespace

bool DeclaresConstraint(std::string_view declaration) {
  return declaration == kWhere || declaration.starts_with(kWhereOp);
}

void Claims::Add(const worker::Settings& settings) {
  for (const auto& [name, value] : settings) {
    if (name == "implementation") {
      implementation = value;
    } else if (name == kOptInDeclaration) {
      opt_ins.Add(value);
    } else if (name == kWhere) {
      where.Add(value);
    } else if (name.starts_with(kWhereOp)) {
      where.Add(value, &FindCaseKind(name.substr(kWhereOp.size())));
    } else if (name == "deterministic") {
      if (value != "yes" && value != "no")
        throw InputError(UnknownName(name, value, {"yes", "no"}));
      deterministic = value == "yes";
    } else if (name == "heap") {
      if (value != "plain" && value != "guarded")
        throw InputError(UnknownName(name, value, {"plain", "guarded"}));
    } else if (name == "time_scale") {
      time_scale = DeclaredNumber(name, value, 1, 1000);
    } else if (name == "sweep_percent") {
      sweep_percent = DeclaredNumber(name, value, 1, 100);
    } else if (name == "over_read") {
      DeclaredNumber(name, value, 0, 4096);
    } else if (name == "alignment") {
      const double alignment = DeclaredNumber(name, value, 1, 4096);
      if (alignment != Pow2(Exponent(alignment))) {
        throw InputError(fmt::format("alignment={} is not a power of two", value));
      }
    } else if (name != "engine_version" && name != "device" && name != "driver" &&
               name != "device_seconds" && !name.starts_with("info.")) {
      arithmetic.Set(name, value);
    }
  }
  CheckRanges(arithmetic);
}

void Claims::Refine(const worker::Settings& settings) {
  for (const auto& [name, value] : settings) {
    if (name == "over_read" || name == "alignment" || name == "heap" || name == "time_scale" ||
        name == "sweep_percent" || name == kOptInDeclaration || DeclaresConstraint(name)) {
      throw InputError(
          fmt::format("{} holds for a whole variant, so it must be declared in open", name));
    }
  }
  Add(settings);
}

void CheckRanges(const Declarations& declared) {
  if (declared.ranges.empty()) return;
  const std::vector<std::string> names = InputNames();
  for (const auto& [input, range] : declared.ranges) {
    if (std::binary_search(names.begin(), names.end(), input)) continue;
    throw InputError(fmt::format("range.{}: {}", input, UnknownName("input", input, names)));
  }
}

}  // namespace opcert
