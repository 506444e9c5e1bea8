#include <mutex>
#include "generators/case/case_line.h"
#include "suites/cli/backend_flags.h"
#include "suites/exchange/case_folder.h"
#include "suites/plan/constrain.h"
#include "suites/report/formats/json_records.h"
#include "suites/report/text.h"
#include "suites/run/memory_budget.h"
#include "suites/runner/timing.h"

namespace opcert {
namespace {

constexpr int kBenchFormat = 1;

Suite CasesOf(const std::string& what) {
  std::error_code ignored;
  const bool one_case =
      std::filesystem::is_directory(what, ignored) ||
      (what.find('=') != std::string::npos && !std::filesystem::exists(what, ignored));
  return one_case ? Suite{.sources = {ListedSource({LoadCase(what)})}} : LoadSuite(what, {});
}

class BenchCasesCommand : public Command {
 public:
  BenchCasesCommand() {
    name = "bench";
    summary = "Check each case, then time it; a wrong kernel gets no time";
    examples =
        "  opcert bench 'conv2d x=1x64x56x56 oc=64 k=3 pad=1' --backend cpu:avx2 --backend "
        "onednn:avx2\n"
        "  opcert bench resnet50 --backend opencl:buffer --backend clblast --best-layout";
    options =
        Options{{"cases", "CASE|SUITE", "A case line, a folder or a suite", &what_, true}} +
        backends_.Declare(true) +
        Options{
            {"--op", "OP", "Only this op; may be repeated", &ops_},
            {"--where", "CONDITION", "Only cases that meet this; may be repeated", &where_},
            {"--best-layout", "", "Time each variant in its fastest layout", &timing_.best_layout},
            {"--seconds", "SECONDS", "Time spent on each case and variant (0.1)", &timing_.seconds},
            {"--json", "FILE", "Write the times as JSON", &json_path_}};
  }

  Exit Run() override {
    ops_ = OpsNamed(ops_);
    Suite suite = CasesOf(what_);
    Constrain(where_, "--where", {.ops = ops_}, suite);
    Delivery::Check({json_path_});
    variants_ = backends_.Open(suite.notes);
    WorkThenDeliver([&] { TimeCases(suite); }, [&](const std::string& stop) { Deliver(stop); });
    return failed_ || !timed_ ? Exit::kDoesNotConform : Exit::kConforms;
  }

 private:
  void TimeCases(const Suite& suite) {
    std::vector<WorkerLink> links(variants_.begin(), variants_.end());
    for (const Source& source : suite.sources) {
      for (int64_t first = 0; first < source.count; first += source.block) {
        for (const Case& test : source.cases(first, std::min(source.block, source.count - first))) {
          const bool wanted =
              ops_.empty() || std::count(ops_.begin(), ops_.end(), test.Definition().name);
          if (wanted && source.where.Admit(test)) Record(test, TimeCase(test, links, timing_));
        }
      }
    }
    for (WorkerLink& link : links) {
      const std::optional<Outcome> closing = CheckClosing(link);
      if (!closing) continue;
      const std::lock_guard lock(mutex_);
      failed_ = true;
      outputs.Print(fmt::format("fail {}: {}\n", Printable(link.Target().Label()),
                                Printable(closing->message)));
    }
  }

  void Deliver(const std::string& stop) {
    const std::lock_guard lock(mutex_);
    outputs.Write(json_path_, [&] {
      const Json json = {{"format", kBenchFormat},
                         {"version", Version()},
                         {"complete", stop.empty()},
                         {"results", results_}};
      return JsonText(json, 1);
    });
    PrintMeans();
  }

  void Record(const Case& test, const std::vector<Timing>& timings) {
    const std::lock_guard lock(mutex_);
    outputs.Print(CaseLine(test) + "\n");
    const Signature signature = test.Describe();
    for (size_t v = 0; v < timings.size(); ++v) {
      const auto& [outcome, seconds, layout] = timings[v];
      failed_ = failed_ || outcome.Failed();
      timed_ = timed_ || seconds > 0;
      std::optional<Sensitivity> sensitivity = outcome.sensitivity;
      results_.push_back({{"case", CaseLine(test)},
                          {"backend", variants_[v].backend},
                          {"variant", variants_[v].name},
                          {"verdict", Name(outcome.verdict)},
                          {"seconds", seconds > 0 ? Json(seconds) : Json()},
                          {"bytes", TotalBytes(signature.inputs) + TotalBytes(signature.outputs)},
                          {"sensitivity", Write(sensitivity)},
                          {"layout", layout},
                          {"implementation", outcome.implementation}});
      std::string text = fmt::format("{}: {}", Name(outcome.verdict), outcome.message);
      if (seconds > 0) {
        const double ratio = timings[0].seconds / seconds;
        if (v > 0 && ratio > 0) {
          ratios_[{v, test.Definition().name}].push_back(ratio);
          ratios_[{v, "all"}].push_back(ratio);
        }
        text = fmt::format("{:10.1f} us {:>7}  {} {}", seconds * 1e6,
                           ratio > 0 ? fmt::format("{:.2f}x", ratio) : "",
                           timing_.best_layout ? layout : "", outcome.implementation);
        if (outcome.verdict == Verdict::kInconclusive) text += "  inconclusive: " + outcome.message;
      }
      outputs.Print(fmt::format("  {:<20} {}\n", Printable(variants_[v].Label()), Printable(text)));
    }
  }

  void PrintMeans() {
    if (ratios_.empty()) return;
    outputs.Print(fmt::format("\nSpeed relative to {}, as geometric means:\n",
                              Printable(variants_[0].Label())));
    for (const auto& [key, ratios] : ratios_) {
      outputs.Print(fmt::format("  {:<20} {:<17} {:6.2f}x  over {} case(s)\n",
                                Printable(variants_[key.first].Label()), key.second,
                                GeometricMean(ratios), ratios.size()));
    }
  }

  std::string what_;
  std::vector<std::string> ops_;
  std::vector<std::string> where_;
  std::string json_path_;
  BackendFlags backends_;
  TimingOptions timing_{.threads = UsableCores()};

  std::vector<Variant> variants_;
  std::mutex mutex_;  // For everything below.
  Json results_ = Json::array();
  std::map<std::pair<size_t, std::string_view>, std::vector<double>> ratios_;  // By variant and op.
  bool failed_ = false;
  bool timed_ = false;
};

}  // namespace

std::unique_ptr<Command> BenchCommand() { return std::make_unique<BenchCasesCommand>(); }

}  // namespace opcert
