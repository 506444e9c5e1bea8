// check: this side reads the flags, and the Python package takes over the process.
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "suites/cli/command.h"
#include "suites/report/files.h"
#include "suites/runner/catalog.h"

namespace opcert {
namespace {

constexpr const char* kLauncher = R"(import sys
try:
    from opcert_checker.candidate import main
except ModuleNotFoundError as error:
    print(f"opcert: {sys.executable} lacks the module '{error.name}': pip install 'opcert[torch]',",
          "or set OPCERT_PYTHON to a Python that has it", file=sys.stderr)
    sys.exit(3)
sys.exit(main())
)";

class CheckCandidateCommand : public Command {
 public:
  CheckCandidateCommand() {
    name = "check";
    summary = "Check a PyTorch module against its reference, both in KernelBench's convention";
    examples =
        "  opcert check reference.py candidate.py --device cuda\n"
        "  opcert check reference.py candidate.py --size batch_size=1,7,64 --size dim=1000";
    options = {
        {"reference", "REFERENCE.py", "Defines Model, get_inputs and get_init_inputs", &reference_,
         true},
        {"candidate", "CANDIDATE.py", "Defines ModelNew", &candidate_, true},
        {"--device", "NAME", "cpu, or a CUDA device such as cuda:1 (cpu)", &device_},
        {"--cases", "N", "Cases of each shape (up to 200, and fewer if it is large)", &cases_},
        {"--seed", "N", "Chooses the data (0)", &seed_},
        {"--size", "NAME=VALUE[,...]",
         "Sets a top-level variable of both files, to each value in turn; may be repeated",
         &sizes_},
        {"--declare", "NAME=VALUE", "A declaration, such as operands=tf32; may be repeated",
         &declarations_},
        {"--save", "DIR", "Where to save failures (a temporary folder)", &save_},
        {"--json", "FILE", "Write the report as JSON", &json_}};
  }

  Exit Run() override {
    ReadFile(reference_);
    ReadFile(candidate_);
    if (!json_.empty()) CheckWritable(json_);
    std::vector<std::string> words = {PythonInterpreter(),
                                      "-P",
                                      "-c",
                                      kLauncher,
                                      "--reference=" + reference_,
                                      "--candidate=" + candidate_,
                                      "--device=" + device_,
                                      fmt::format("--cases={}", cases_),
                                      fmt::format("--seed={}", seed_),
                                      "--save=" + save_,
                                      "--json=" + json_};
    for (const std::string& size : sizes_) words.push_back("--size=" + size);
    for (const std::string& setting : declarations_) words.push_back("--declare=" + setting);
    std::vector<char*> arguments(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    execvp(arguments[0], arguments.data());
    throw BackendUnavailable(fmt::format("cannot start {}: {}", words[0], std::strerror(errno)));
  }

 private:
  std::string reference_;
  std::string candidate_;
  std::string device_ = "cpu";
  int64_t cases_ = 0;
  uint64_t seed_ = 0;
  std::vector<std::string> sizes_;
  std::vector<std::string> declarations_;
  std::string save_;
  std::string json_;
};

}  // namespace

std::unique_ptr<Command> CheckCommand() { return std::make_unique<CheckCandidateCommand>(); }

}  // namespace opcert
