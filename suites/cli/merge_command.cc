#include <fmt/core.h>

#include "reference/input_error.h"
#include "suites/certify/certify.h"
#include "suites/certify/presentation.h"
#include "suites/cli/report_flags.h"
#include "suites/coverage/coverage.h"
#include "suites/report/formats/json_report.h"
#include "suites/report/merge.h"
#include "suites/report/wording/terminal_report.h"

namespace opcert {
namespace {

class MergeShardsCommand : public Command {
 public:
  MergeShardsCommand() {
    name = "merge";
    summary = "Join the shards of a run or of a certification";
    examples =
        "  opcert merge shard*.json --json report.json --html report.html\n"
        "  opcert merge part1 part2 part3 --out certificate";
    options = Options{{"shards", "REPORT|DIR", "Every shard's JSON report, or its folder", &shards_,
                       true},
                      {"--out", "DIR", "Where to write the certificate, for folders", &out_}} +
              reports_.Declare();
  }

  Exit Run() override {
    if (!out_.empty() || std::filesystem::is_directory(shards_[0])) return MergeFolders();
    reports_.Check();
    std::vector<std::pair<std::string, Report>> parts;
    parts.reserve(shards_.size());
    for (const std::string& path : shards_) parts.emplace_back(path, ReadReport(path));
    Report report = MergeReports(parts);
    if (parts.size() > 1) {
      std::vector<Report> reports;
      reports.reserve(parts.size());
      for (auto& part : parts) reports.push_back(std::move(part.second));
      report.coverage = MergeCoverage(reports);
    }
    reports_.Write(report, outputs);
    outputs.Print(ReportText(report, UseColor()));
    return ExitFor(report);
  }

 private:
  Exit MergeFolders() const {
    if (out_.empty() || reports_.Any()) {
      throw InputError("the folders of a certification are merged with --out DIR alone");
    }
    const Certificate certificate = MergeCertifications(shards_, out_);
    fmt::print("{}", CertificateText(certificate, UseColor()));
    return certificate.Granted() ? Exit::kConforms : Exit::kDoesNotConform;
  }

  std::string out_;
  std::vector<std::string> shards_;
  ReportFlags reports_;
};

}  // namespace

std::unique_ptr<Command> MergeCommand() { return std::make_unique<MergeShardsCommand>(); }

}  // namespace opcert
