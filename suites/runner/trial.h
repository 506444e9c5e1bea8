// A case made ready to run: its inputs, its request, and the oracle's answer. The oracle runs at
// most once, and only if some backend returns an output.
#pragma once

#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backends/worker/protocol.h"
#include "generators/case/case.h"
#include "reference/judge/expectation.h"
#include "reference/judge/sensitivity.h"

namespace opcert {

// The byte of poison=huge.
inline constexpr uint8_t kHugePoison = 0x7B;
// Of each buffer of a case that must be refused.
inline constexpr int64_t kDummyBytes = 1 << 16;

// What one set of declarations allows.
struct Allowance {
  Declarations declared;
  std::vector<Tolerance> tolerances;  // Per output.
  Discernment discernment;
  // Variants often agree bit for bit, so the last outputs that passed are kept.
  std::vector<std::string> passed_outputs;
  double passed_used = 0;
};

// One run of the created op.
class Stage {
 public:
  Stage(const Case& test, const Stage* first);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  const Expectation& Expected();
  // Throws InputError if golden values contradict the oracle.
  Allowance& Allow(const Declarations& declared);
  // For an op that returns decisions, such as the indices of a top-k: the stage that is held to
  // those in `actual`, as far as they are admissible. It lives as long as this one.
  Stage& Following(const Declarations& declared, std::span<const std::vector<double>> actual);
  // Frees what Allow and Following have returned.
  void ForgetAllowances() {
    allowances_.clear();
    followers_.clear();
  }

  const Params params;
  const Signature signature;
  const Inputs inputs;

 private:
  Stage(const Stage& of, Outputs program, std::string doubt);

  void Tighten(size_t output, Tolerance& tolerance);

  const Case& test_;
  bool first_;
  std::unique_ptr<Expectation> expectation_;
  std::list<Allowance> allowances_;
  std::vector<std::unique_ptr<Stage>> followers_;
  std::string doubt_;  // Of the decisions that this stage follows.
};

class Trial {
 public:
  explicit Trial(Case of_case);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  worker::Request Request() const;
  // In multiples of the smallest case, for time limits.
  double Weight() const;
  int64_t Elements() const;

  const Case test;
  std::list<Stage> stages;
  uint32_t timed_runs = 0;
  int64_t threads = 1;  // For making its inputs and judging it, if it is large.
};

}  // namespace opcert
