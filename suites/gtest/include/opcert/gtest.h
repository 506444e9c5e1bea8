// Turns an opcert suite and a backend into GoogleTest tests, one for each op. C++17, header only.
// The tests start the opcert program, so a kernel that crashes or hangs fails one test alone.
#ifndef OPCERT_GTEST_H_
#define OPCERT_GTEST_H_

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

namespace opcert {

struct GTestOptions {
  std::string name;     // Tests are called NAME.OP.
  std::string backend;  // As for --backend.
  std::string suite = "quick";
  std::vector<std::string> ops;        // Each must pass. If empty: all, skipping the unsupported.
  std::vector<std::string> arguments;  // More flags of `opcert run`.
  std::string program = "opcert";
  bool all_ops = false;  // As if `ops` listed every op that the program has.
};

namespace gtest_internal {

struct Result {
  int exit_code = -1;
  std::string output;
  long long passed = -1;
  long long failed = -1;
  long long inconclusive = -1;
};

inline Result Execute(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) {
    command += '\'';
    for (const char c : word) command += c == '\'' ? std::string("'\\''") : std::string(1, c);
    command += "' ";
  }
  Result result;
  std::FILE* pipe = popen((command + "2>&1").c_str(), "r");
  if (!pipe) return result;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) result.output += static_cast<char>(c);
  const int status = pclose(pipe);
  if (WIFEXITED(status)) result.exit_code = WEXITSTATUS(status);
  return result;
}

inline long long SummaryCount(const std::string& report, const std::string& name) {
  const size_t key = report.find('"' + name + '"', report.find("\"summary\""));
  return key == std::string::npos ? -1 : std::atoll(&report[report.find(':', key) + 1]);
}

inline Result Run(const GTestOptions& options, const std::vector<std::string>& selection) {
  Result result;
  std::string path = testing::TempDir() + "opcert-XXXXXX";
  const int file = mkstemp(path.data());
  if (file < 0) {
    result.output = "cannot create " + path;
    return result;
  }
  close(file);
  std::vector<std::string> words = {options.program, "run",         "--backend", options.backend,
                                    "--suite",       options.suite, "--json",    path};
  words.insert(words.end(), options.arguments.begin(), options.arguments.end());
  words.insert(words.end(), selection.begin(), selection.end());
  result = Execute(words);
  std::ostringstream report;
  report << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  result.passed = SummaryCount(report.str(), "passed");
  result.failed = SummaryCount(report.str(), "failed");
  result.inconclusive = SummaryCount(report.str(), "inconclusive");
  return result;
}

inline void CheckOp(const GTestOptions& options, const std::string& op) {
  const Result result = Run(options, {"--op", op});
  testing::Test::RecordProperty("passed_checks", std::to_string(result.passed));
  testing::Test::RecordProperty("inconclusive_checks", std::to_string(result.inconclusive));
  const bool strict =
      std::count(options.arguments.begin(), options.arguments.end(), "--strict") > 0;
  const bool unproven = result.exit_code == 1 && result.passed == 0 && result.failed == 0 &&
                        !(strict && result.inconclusive > 0);
  const bool absent =
      result.exit_code == 2 && result.output.find("matches --op") != std::string::npos;
  if (options.ops.empty() && !options.all_ops && (unproven || absent))
    GTEST_SKIP() << result.output;
  if (result.exit_code != 0) FAIL() << result.output;
  // The report names the listed cases that proved nothing.
  if (result.output.find("inconclusive on ") != std::string::npos)
    std::fputs(result.output.c_str(), stdout);
}

// Without this, a backend that supports nothing would pass with every test skipped.
inline void CheckSomethingPasses(const GTestOptions& options, const std::vector<std::string>& ops) {
  Result result;
  for (const std::string& op : ops) {
    result = Run(options, {"--op", op, "--no-shrink"});
    if (result.passed > 0) return;
  }
  FAIL() << "No check of any op passed. The last run said:\n" << result.output;
}

inline void Register(const std::string& suite, const std::string& name,
                     const std::function<void()>& body) {
  struct Test : testing::Test {
    void TestBody() override { body(); }
    std::function<void()> body;
  };
  testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                        [body]() -> testing::Test* {
                          auto* test = new Test;
                          test->body = body;
                          return test;
                        });
}

}  // namespace gtest_internal

// Call it before RUN_ALL_TESTS. It returns true, so that it can initialize a global constant.
inline bool RegisterGTests(const GTestOptions& options) {
  using gtest_internal::Register;
  std::vector<std::string> ops = options.ops;
  if (ops.empty()) {
    const gtest_internal::Result list = gtest_internal::Execute({options.program, "list", "ops"});
    if (list.exit_code != 0) {
      Register(options.name, "starts", [list] { FAIL() << list.output; });
      return true;
    }
    std::istringstream lines(list.output);
    for (std::string line; std::getline(lines, line);) {
      ops.push_back(line.substr(0, line.find(' ')));
    }
    Register(options.name, "something_passes",
             [options, ops] { gtest_internal::CheckSomethingPasses(options, ops); });
  }
  for (const std::string& op : ops) {
    Register(options.name, op, [options, op] { gtest_internal::CheckOp(options, op); });
  }
  return true;
}

}  // namespace opcert

#endif  // OPCERT_GTEST_H_
