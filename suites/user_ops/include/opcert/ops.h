// Defines an op in C++, and sweeps a kernel against it from a GoogleTest test. C++20; link
// opcert::ops. docs/adding-an-op.md is the manual.
#ifndef OPCERT_OPS_H_
#define OPCERT_OPS_H_

#include <gtest/gtest.h>
#include <opcert/kernel.h>

#include <string>
#include <string_view>

#include "reference/program/builder.h"

namespace opcert {

// Sweeps the kernel against a registered or built-in op. Its message is the report.
//
// The kernel runs in a worker: this program again, which runs the current test as far as this call.
// So the test must make the same calls, in the same order, each time that it runs.
inline testing::AssertionResult Conforms(std::string_view op, const Kernel& kernel,
                                         const KernelOptions& options = {}) {
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  if (!test) return testing::AssertionFailure() << "opcert::Conforms must be called in a test";
  // The test's properties keep the verdicts of its earlier checks.
  const std::string prefix = "opcert_check_";
  CallSite site = {.test = std::string(test->test_suite_name()) + "." + test->name()};
  for (int i = 0; i < test->result()->test_property_count(); ++i) {
    const testing::TestProperty& property = test->result()->GetTestProperty(i);
    if (!std::string_view(property.key()).starts_with(prefix)) continue;
    site.earlier_verdicts.push_back(std::string_view(property.value()) == "conforms");
  }
  const KernelVerdict verdict = CheckKernel(op, kernel, options, site);
  testing::Test::RecordProperty(prefix + std::to_string(site.earlier_verdicts.size() + 1),
                                verdict.conforms ? "conforms" : "fails");
  return testing::AssertionResult(verdict.conforms) << "\n" << verdict.report;
}

}  // namespace opcert

#endif  // OPCERT_OPS_H_
