#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "reference/input_error.h"
#include "suites/certify/profile.h"
#include "suites/cli/backend_flags.h"
#include "suites/cli/op_entry.h"
#include "suites/plan/suite.h"
#include "suites/report/text.h"

namespace opcert {
namespace {

void ListOps(const std::vector<std::string>& names) {
  std::vector<std::string> entries;
  for (const std::string& op : OpsNamed(names)) entries.push_back(EntryText(FindCaseKind(op)));
  fmt::print("{}", fmt::join(entries, "\n"));
  if (!names.empty()) return;
  for (const CaseKind& kind : AllCaseKinds())
    fmt::print("{:<17} {}\n", kind.op->name, KeysText(kind));
}

void ListFamilies() {
  std::map<std::string_view, std::vector<std::string_view>> families;
  for (const CaseKind& kind : AllCaseKinds()) families[kind.family].push_back(kind.op->name);
  for (const auto& [family, ops] : families) fmt::print("{:<14} {}\n", family, fmt::join(ops, " "));
}

void ListSuites() {
  for (const std::string& name : SuiteNames()) {
    const Suite suite = LoadSuite(name, {});
    int64_t count = 0;
    for (const Source& source : suite.sources) count += source.count;
    fmt::print("{:<14} {:>7} cases  {}\n", name, count, suite.description);
  }
}

void ListProfiles() {
  for (const std::string& label : ProfileLabels()) {
    const Profile profile = LoadProfile(label);
    fmt::print("{:<14} {:>5} cases  {}\n", label, profile.CaseCount(), profile.description);
  }
}

void ListBackend(const std::string& spec, const LaunchOptions& launch) {
  for (const Variant& variant : OpenBackend(spec, launch)) {
    std::vector<std::string> facts;
    std::vector<std::string> details;
    for (const auto& [name, value] : variant.declarations) {
      if (name == "device" || name == "driver" || name == "engine_version" ||
          name == "info.about") {
        facts.push_back(value);
      } else if (name.starts_with("info.")) {
        details.push_back(name.substr(5) + ": " + value);
      }
    }
    fmt::print("{:<24} {}\n", Printable(variant.Label()),
               Printable(fmt::to_string(fmt::join(facts, "; "))));
    for (const std::string& detail : details) fmt::print("{:<24} {}\n", "", Printable(detail));
  }
}

class ListThingsCommand : public Command {
 public:
  ListThingsCommand() {
    name = "list";
    summary = "List backends with their devices, ops with their keys, families, suites or profiles";
    examples =
        "  opcert list backends --all\n  opcert list backends --backend ./my_port.so\n  opcert "
        "list ops gelu";
    options =
        Options{{"what", "backends|ops|families|suites|profiles", "What to list", &what_, true},
                {"names", "OP|FAMILY", "For ops: print the entries of these", &names_},
                {"--all", "", "Add the faulty and correct calibration backends", &all_}} +
        backends_.Declare(false);
  }

  Exit Run() override {
    if (!names_.empty() && what_ != "ops") throw InputError("only `list ops` takes names");
    if (what_ == "ops") {
      ListOps(names_);
    } else if (what_ == "families") {
      ListFamilies();
    } else if (what_ == "suites") {
      ListSuites();
    } else if (what_ == "profiles") {
      ListProfiles();
    } else if (what_ == "backends") {
      ListBackends();
    } else {
      throw InputError(
          UnknownName("list", what_, {"backends", "ops", "families", "suites", "profiles"}));
    }
    return Exit::kConforms;
  }

 private:
  void ListBackends() const {
    for (const std::string& spec : backends_.specs) ListBackend(spec, backends_.launch);
    if (!backends_.specs.empty()) return;
    for (const std::string_view folder : {kBuiltIn, kPorts, kCalibration}) {
      if (folder == kCalibration && !all_) continue;
      for (const std::string& backend : BackendNames(folder)) {
        try {
          ListBackend(backend, backends_.launch);
        } catch (const BackendUnavailable& error) {
          fmt::print("{:<24} unavailable: {}\n", backend, Printable(error.what(), true));
        }
      }
    }
  }

  std::string what_;
  std::vector<std::string> names_;
  bool all_ = false;
  BackendFlags backends_;
};

}  // namespace

std::unique_ptr<Command> ListCommand() { return std::make_unique<ListThingsCommand>(); }

}  // namespace opcert
