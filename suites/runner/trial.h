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
#include "reference/program/box.h"

namespace opcert {

// The byte of poison=huge.
inline constexpr uint8_t kHugePoison = 0x7B;
// Of each buffer of a case that must be refused.
inline constexpr int64_t kDummyBytes = 1 << 16;

// What a large case may use, for making its inputs and for judging it.
struct Means {
  int64_t threads = 1;
  // For the oracle's answers, which other variants are then held to. Each takes kKeptBytes.
  int64_t spare_bytes = 16 << 20;
};
inline constexpr int64_t kKeptBytes = 2 * sizeof(double) + sizeof(Interval);

class BlockJudge;
struct Outcome;

// What one set of declarations allows.
struct Allowance {
  Declarations declared;
  std::vector<Tolerance> tolerances;  // Per output.
  Discernment discernment;
};

// Variants often agree bit for bit, so outputs in which no fault was found are remembered.
struct Cleared {
  std::vector<uint64_t> digests;  // Per output.
  Declarations declared;
  std::shared_ptr<const Outcome> outcome;
};

// One run of the created op.
class Stage {
 public:
  Stage(const Case& test, const Stage* first, Means of_means = {});
  // With inputs that were not made from the case.
  Stage(const Case& test, std::shared_ptr<const Inputs> given, Means of_means);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  const Outputs& Results();
  // Whether it is small enough to be judged at once. If not, each output has a BlockJudge.
  bool AtOnce();
  BlockJudge& BlocksOf(size_t output);
  // A stage with one output, which is a box of one of these. Any thread may call it, after Results.
  std::unique_ptr<Stage> Part(size_t output, const Box& box, bool with_statistic) const;

  // Of all elements at once. Throws InputError if they are too many.
  const Expectation& Expected();
  // Throws InputError if golden values contradict the oracle.
  Allowance& Allow(const Declarations& declared);
  // For an op that returns decisions, such as the indices of a top-k: the stage that is held to
  // those in `actual`, as far as they are admissible. It lives as long as this one.
  Stage& Following(const Declarations& declared, std::span<const std::vector<double>> actual);
  // Frees what Allow and Following have returned, and what was cleared.
  void ForgetAllowances();

  const Params params;
  const Signature signature;
  const Means means;
  std::vector<Cleared> cleared;

 private:
  const std::shared_ptr<const Inputs> inputs_;

 public:
  const Inputs& inputs = *inputs_;

 private:
  // Where the one output of a part lies.
  struct Origin {
    Shape whole;
    Box box;
    bool with_statistic = true;
  };

  Stage(const Stage& of, Signature own, Outputs results);

  std::vector<double> Golden(size_t output) const;
  void Tighten(size_t output, Tolerance& tolerance);

  const Case& test_;
  bool has_golden_;
  Outputs results_;
  std::optional<Origin> origin_;
  std::unique_ptr<Expectation> expectation_;
  std::list<Allowance> allowances_;
  std::vector<std::unique_ptr<BlockJudge>> block_judges_;
  std::vector<std::unique_ptr<Stage>> followers_;
  bool follows_ = false;
  std::string doubt_;  // Of the decisions that this stage follows.
};

class Trial {
 public:
  explicit Trial(Case of_case, Means of_means = {});
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  worker::Request Request() const;
  // In multiples of the smallest case, for time limits.
  double Weight() const;
  int64_t Elements() const;

  const Case test;
  const Means means;
  std::list<Stage> stages;
  uint32_t timed_runs = 0;
};

}  // namespace opcert
