// certify and verify.
#include "suites/certify/presentation.h"
#include "suites/certify/verify.h"
#include "suites/cli/backend_flags.h"
#include "suites/cli/progress.h"
#include "suites/cli/report_flags.h"
#include "suites/cli/schedule_flags.h"
#include "suites/report/text.h"
#include "suites/report/wording/terminal_report.h"

namespace opcert {
namespace {

class CertifyBackendCommand : public Command {
 public:
  CertifyBackendCommand() {
    name = "certify";
    summary = "Run a profile on one backend, and write its certificate";
    examples =
        "  opcert certify --backend ./my_port.so --profile f32 --out certificate\n"
        "  opcert certify --backend vulkan --profile full --out part2 --shard 2/4 --seed 8271 "
        "--resume";
    options =
        Options{
            {"--backend", "NAME[:VARIANT]|PATH", "What to certify", &backend_, true},
            {"--profile", "NAME[@VERSION]|FILE", "One of opcert list profiles, or your own",
             &profile_, true},
            {"--where", "CONDITION", "Certify only cases that meet this; may be repeated", &where_},
            {"--out", "DIR", "Where to write; made if it is missing", &out_, true},
            {"--resume", "", "Keep what an earlier run finished in DIR", &certify_.resume},
            {"--seed", "N", "The sweep's seed, for shards (a fresh one)", &seed_},
            {"--waivers", "FILE|NAME", "Known failures; may be repeated", &waivers_}} +
        backends_.DeclareLaunch() + schedule_.Declare() + reports_.Declare();
  }

  Exit Run() override {
    const bool own = profile_.find_first_of("/.") != std::string::npos;
    Profile profile = own ? LoadOwnProfile(profile_) : LoadProfile(profile_);
    profile.Constrain(where_);
    Configure();
    reports_.Check();
    Progress progress;
    certify_.run.progress = [&](double share, const Counts& counts) {
      progress.Show(share, counts);
    };
    certify_.run.deliver = [&](const Report& report) {
      progress.Clear();
      reports_.Write(report, outputs);
      if (report.Whole()) {
        for (const FailureGroup& group : report.failures)
          outputs.Print(FailureText(group, UseColor()) + "\n");
        return;
      }
      outputs.Print(ReportText(report, UseColor()));
      outputs.Print(report.complete ? "This is one shard; opcert merge gives the verdict.\n"
                                    : "There is no certificate yet; --resume continues.\n");
    };
    const Certification done = Certify(profile, OpenBackend(backend_, backends_.launch), certify_);
    if (done.resumed > 0)
      outputs.Print(fmt::format("resumed after {} finished cases\n", done.resumed));
    if (!done.certificate) return ExitFor(done.run.report);
    outputs.Print(CertificateText(*done.certificate, UseColor()));
    return done.certificate->Granted() ? Exit::kConforms : Exit::kDoesNotConform;
  }

 private:
  void Configure() {
    schedule_.Apply(certify_.run);
    certify_.run.program = program;
    certify_.out = out_;
    certify_.launcher = backends_.launch.launcher;
    for (const std::string& file : waivers_) certify_.waivers.push_back(LocateWaivers(file));
    if (seed_ != kNoSeed) certify_.seed = seed_;
  }

  static constexpr uint64_t kNoSeed = UINT64_MAX;

  std::string backend_;
  std::string profile_;
  std::vector<std::string> where_;
  std::string out_;
  uint64_t seed_ = kNoSeed;
  std::vector<std::string> waivers_;
  CertifyOptions certify_;
  BackendFlags backends_;
  ScheduleFlags schedule_;
  ReportFlags reports_;
};

class VerifyCertificateCommand : public Command {
 public:
  VerifyCertificateCommand() {
    name = "verify";
    summary = "Recompute a certificate from its results";
    examples = "  opcert verify certificate\n  opcert verify certificate --backend ./my_port.so";
    options =
        Options{{"folder", "DIR", "What certify wrote", &folder_, true},
                {"--backend", "NAME[:VARIANT]|PATH", "Also replay a sample on this", &backend_},
                {"--sample", "N", "Cases to replay (200)", &sample_}} +
        backends_.DeclareLaunch();
  }

  Exit Run() override {
    Verification verification = Verify(folder_);
    if (verification.rejection.empty() && !backend_.empty()) {
      RunOptions run{.program = program};
      ScheduleFlags().Apply(run);
      ReplaySample(folder_, OpenBackend(backend_, backends_.launch), backends_.launch.launcher,
                   sample_, run, verification);
    }
    if (!verification.rejection.empty()) {
      fmt::print("{}: {}\n", Painted("REJECTED", false, UseColor()),
                 Printable(verification.rejection));
      return Exit::kDoesNotConform;
    }
    fmt::print("the certificate follows from its {} results\n", verification.results.cases.size());
    for (const std::string& note : verification.notes) fmt::print("note: {}\n", Printable(note));
    fmt::print("{}", CertificateText(verification.certificate, UseColor()));
    return verification.certificate.Granted() ? Exit::kConforms : Exit::kDoesNotConform;
  }

 private:
  std::string folder_;
  std::string backend_;
  int64_t sample_ = 200;
  BackendFlags backends_;
};

}  // namespace

std::unique_ptr<Command> CertifyCommand() { return std::make_unique<CertifyBackendCommand>(); }
std::unique_ptr<Command> VerifyCommand() { return std::make_unique<VerifyCertificateCommand>(); }

}  // namespace opcert
