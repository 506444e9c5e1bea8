#include "suites/user_ops/kernel_worker.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backends/worker/serve.h"

namespace opcert {
namespace {

// Its value is the verdicts of the test's earlier checks, a digit for each.
constexpr const char* kWorkerVariable = "OPCERT_KERNEL_WORKER";

struct Errand {
  std::string earlier_verdicts;
  worker::Channel channel;
};

std::optional<Errand> TakeErrand() {
  const char* value = std::getenv(kWorkerVariable);
  if (!value) return std::nullopt;
  std::string verdicts = value;
  unsetenv(kWorkerVariable);
  return Errand{std::move(verdicts), worker::SplitOffBackend()};
}

// Set when the library is loaded: before the program prints anything, and before it starts a thread
// or opens a device, which would not survive the fork.
const std::optional<Errand> kErrand = TakeErrand();

// A backend's `open` takes no argument of ours, so this one pointer is global.
ServedKernel* served = nullptr;

}  // namespace

std::vector<std::string> TestCommand(const CallSite& site) {
  std::vector<std::string> command = {std::filesystem::read_symlink("/proc/self/exe")};
  std::ifstream arguments("/proc/self/cmdline");
  std::string word;
  std::getline(arguments, word, '\0');
  while (std::getline(arguments, word, '\0')) {
    if (!word.starts_with("--gtest_") || word == "--gtest_also_run_disabled_tests") {
      command.push_back(word);
    }
  }
  command.push_back("--gtest_filter=" + site.test);
  return command;
}

std::vector<std::string> WorkerCommand(const CallSite& site) {
  std::vector<std::string> command = {"env"};
  // With these, a worker would skip its test, stop on the way, or write over the harness's files.
  for (const char* name : {"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX", "GTEST_SHARD_STATUS_FILE",
                           "GTEST_BREAK_ON_FAILURE", "GTEST_THROW_ON_FAILURE", "GTEST_OUTPUT",
                           "XML_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE"}) {
    command.insert(command.end(), {"-u", name});
  }
  command.push_back(std::string(kWorkerVariable) + "=");
  for (const bool verdict : site.earlier_verdicts) command.back() += verdict ? '1' : '0';
  // env would take a path that holds = for one more variable.
  command.insert(command.end(), {"/bin/sh", "-c", "exec \"$@\"", "sh"});
  const std::vector<std::string> test = TestCommand(site);
  command.insert(command.end(), test.begin(), test.end());
  return command;
}

std::optional<bool> ServeIfWorker(const Kernel& kernel, const KernelOptions& options,
                                  const CallSite& site) {
  if (!kErrand) return std::nullopt;
  const size_t check = site.earlier_verdicts.size();
  if (check < kErrand->earlier_verdicts.size()) return kErrand->earlier_verdicts[check] == '1';
  const ServedKernel serving(kernel, options);
  worker::Serve(kErrand->channel, ServedKernel::Load);
  _exit(0);
}

ServedKernel::ServedKernel(const Kernel& kernel, const KernelOptions& options)
    : kernel_(kernel), options_(options) {
  served = this;
}

ServedKernel::~ServedKernel() { served = nullptr; }

const opcert_backend* ServedKernel::Load(const char* /*plugin*/) {
  static constexpr opcert_backend kBackend = {.size = sizeof(opcert_backend),
                                              .abi_version = OPCERT_ABI_VERSION,
                                              .name = "kernel",
                                              .open = Open,
                                              .run = Run};
  return &kBackend;
}

opcert_status ServedKernel::Open(opcert_host* host, const char* /*variant*/, void** session) {
  *session = served;
  for (const auto& [name, value] : served->options_.declare) {
    host->declare(host, name.c_str(), value.c_str());
  }
  return OPCERT_OK;
}

opcert_status ServedKernel::Run(void* session, const opcert_call* call) {
  try {
    static_cast<const ServedKernel*>(session)->kernel_(KernelCall(*call));
    return OPCERT_OK;
  } catch (const std::exception& error) {
    return opcert_refuse(call->host, OPCERT_ERROR, error.what());
  } catch (...) {
    return opcert_refuse(call->host, OPCERT_ERROR, "the kernel threw something");
  }
}

}  // namespace opcert
