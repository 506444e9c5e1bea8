#include "suites/emulation/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "reference/judge/comparison.h"
#include "reference/judge/decisions.h"
#include "reference/judge/sensitivity.h"
#include "reference/program/file.h"
#include "suites/emulation/dice.h"
#include "suites/emulation/emulator.h"

namespace opcert::emulation {
namespace {

// The first so many styles of a program declare nothing, and the rest share one set of
// declarations.
constexpr int64_t kPlainStyles = 8;
// Confirming an alarm costs more than all the rest.
constexpr uint64_t kProgramsPerFault = 5;
constexpr double kWrongGain = 1.02;

Style DrawDeclared(Dice& dice) {
  const auto narrow = [&] { return dice.Among<std::string_view>({"f16", "bf16"}); };
  Style style;
  style.online_softmax = dice.OneIn(2);
  style.truncating_store = dice.OneIn(6);
  if (dice.OneIn(4)) style.intermediates = narrow();
  if (dice.OneIn(4)) style.normalized = narrow();
  if (dice.OneIn(4)) style.probabilities = narrow();
  if (dice.OneIn(4)) style.operands = dice.OneIn(2) ? "tf32" : narrow();
  if (dice.OneIn(8)) style.accumulator = "f16";
  return style;
}

Style DrawFreedoms(Dice& dice, Style style, int64_t number) {
  style.order = static_cast<Order>(number % 5);
  style.fusion = static_cast<Fusion>(number % 3);
  style.fma = dice.OneIn(2);
  style.reciprocals = dice.OneIn(2);
  style.one_pass = dice.OneIn(2);
  style.flushes = dice.OneIn(4);
  style.prefers_later = dice.OneIn(2);
  return style;
}

Declarations DeclarationsOf(const Style& style) {
  Declarations declared;
  declared.Set("softmax", style.online_softmax ? "online" : "plain");
  declared.Set("store_rounding", style.truncating_store ? "any" : "nearest");
  declared.Set("accumulator", style.accumulator);
  declared.Set("operands", style.operands);
  declared.Set("intermediates", style.intermediates);
  declared.Set("intermediates.normalized", style.normalized);
  declared.Set("intermediates.probabilities", style.probabilities);
  return declared;
}

std::string StyleText(const Style& s) {
  return fmt::format(
      "order={} fusion={} fma={:d} reciprocals={:d} one_pass={:d} flushes={:d} online={:d} "
      "truncates={:d} accumulator={} operands={} intermediates={} normalized={} probabilities={}",
      static_cast<int>(s.order), static_cast<int>(s.fusion), s.fma, s.reciprocals, s.one_pass,
      s.flushes, s.online_softmax, s.truncating_store, s.accumulator, s.operands, s.intermediates,
      s.normalized, s.probabilities);
}

struct Judgement {
  bool conclusive = false;
  std::string alarm;  // Empty if there is none.
};

// What one set of declarations allows of a program.
class Standard {
 public:
  Standard(const Expectation& expectation, const Declarations& declared)
      : expectation_(expectation), tolerances_(expectation.Allow(declared)) {
    std::vector<TensorSpec> specs;
    for (const Value& output : expectation.Results()) {
      specs.push_back({.name = "y", .type = output.type(), .shape = output.shape()});
    }
    conclusive_ = Discern(expectation, specs, tolerances_).doubt.empty();
  }

  Judgement Hold(const std::vector<Numbers>& actual) const {
    for (size_t output = 0; output < actual.size(); ++output) {
      const Comparison comparison =
          Compare(expectation_, output, tolerances_[output], actual[output]);
      if (const int64_t i = comparison.worst; i >= 0) {
        const Interval& allowed = tolerances_[output].allowed[i];
        return {
            conclusive_,
            fmt::format("element {} of output {} is {:.9g} for {:.9g}, outside {:.9g} to {:.9g}", i,
                        output, actual[output][i], expectation_.Values()[output][i], allowed.low,
                        allowed.high)};
      }
      if (comparison.statistic > 1) {
        return {conclusive_,
                fmt::format("the statistic of output {} is {:.3g}", output, comparison.statistic)};
      }
    }
    return {conclusive_, ""};
  }

 private:
  const Expectation& expectation_;
  std::vector<Tolerance> tolerances_;
  bool conclusive_;
};

class Examiner {
 public:
  Examiner(const Expectation& expectation, const Style& style)
      : expectation_(expectation), declared_(DeclarationsOf(style)) {
    if (!ReturnsDecisions(expectation.Results())) standard_.emplace(expectation, declared_);
  }

  Judgement Judge(const std::vector<Numbers>& actual) {
    if (actual != last_outputs_) last_ = JudgeAnew(last_outputs_ = actual);
    return last_;
  }

 private:
  Judgement JudgeAnew(const std::vector<Numbers>& actual) const {
    if (standard_) return standard_->Hold(actual);
    const Followed followed = FollowDecisions(expectation_, declared_, actual);
    const Expectation given(followed.outputs, expectation_.Given());
    Judgement judgement = Standard(given, declared_).Hold(actual);
    judgement.conclusive = judgement.conclusive && followed.doubt.empty();
    return judgement;
  }

  const Expectation& expectation_;
  Declarations declared_;
  std::optional<Standard> standard_;
  // Styles often agree bit for bit.
  std::vector<Numbers> last_outputs_;
  Judgement last_;
};

// Whether some element differs by more than this share of its output's largest.
bool Differ(const std::vector<Numbers>& a, const std::vector<Numbers>& b, double share) {
  for (size_t output = 0; output < a.size(); ++output) {
    const double least = share * LargestMagnitude(a[output]);
    for (size_t i = 0; i < a[output].size(); ++i) {
      if (std::abs(a[output][i] - b[output][i]) > least) return true;
    }
  }
  return false;
}

class Trials {
 public:
  Trials(uint64_t seed, uint64_t index)
      : name_(fmt::format("seed {}, program {}", seed, index)),
        dice_(~seed, index),
        program_(seed, index),
        emulator_(ProgramText(program_.outputs)),
        expectation_(program_.outputs, program_.inputs),
        plain_(expectation_, {}) {
    for (const Tensor& input : program_.inputs.tensors) {
      inputs_.emplace(input.name, input.values);
    }
  }

  void RunRightKernels(Findings& findings) {
    const Style declared = DrawDeclared(dice_);
    Examiner declaring(expectation_, declared);
    const int64_t first = dice_.Between(0, 14);
    for (int64_t i = 0; i < kChecksPerProgram; ++i) {
      const Style style = DrawFreedoms(dice_, i < kPlainStyles ? Style() : declared, first + i);
      const Judgement judgement =
          (i < kPlainStyles ? plain_ : declaring).Judge(emulator_.Run(inputs_, style));
      findings.right[{program_.type, program_.data}] += TallyOf(judgement);
      if (judgement.alarm.empty()) continue;
      findings.alarms.push_back(
          fmt::format("{}: {} ({})", name_, judgement.alarm, StyleText(style)));
    }
  }

  void RunFaults(Findings& findings) {
    const Style style = DrawFreedoms(dice_, {}, dice_.Between(0, 14));
    const std::vector<Numbers> right = emulator_.Run(inputs_, style);
    const auto count = [&](const char* fault, const std::vector<Numbers>& wrong, double share) {
      if (!Differ(right, wrong, share)) return;
      const Judgement judgement = plain_.Judge(wrong);
      if (!judgement.conclusive) return;
      findings.faults[fmt::format("{}, {}", fault, Name(program_.type))] += TallyOf(judgement);
    };
    std::vector<size_t> computing;
    for (size_t i = 0; i < emulator_.Steps().size(); ++i) {
      const Step& step = emulator_.Steps()[i];
      if (step.computes && step.format.digits < Format().digits) computing.push_back(i);
    }
    if (!computing.empty()) {
      const size_t step = computing[dice_.Between(0, std::ssize(computing) - 1)];
      count("one primitive 2% off", emulator_.Run(inputs_, style, WrongScale{step, kWrongGain}),
            0.01);
    }
    if (program_.type == ElementType::kF32 || program_.outputs.back().type() == ElementType::kF32)
      return;
    Style truncating = style;
    truncating.truncating_store = true;
    count("a truncating store", emulator_.Run(inputs_, truncating), 0);
  }

 private:
  static Tally TallyOf(const Judgement& judgement) {
    return {1, judgement.conclusive, !judgement.alarm.empty()};
  }

  std::string name_;
  Dice dice_;
  RandomProgram program_;
  Emulator emulator_;
  Expectation expectation_;
  Examiner plain_;
  std::map<std::string, Numbers> inputs_;
};

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  checks += other.checks;
  conclusive += other.conclusive;
  failed += other.failed;
  return *this;
}

Tally Findings::Total() const {
  Tally total;
  for (const auto& entry : right) total += entry.second;
  return total;
}

Findings& Findings::operator+=(const Findings& other) {
  for (const auto& [kind, tally] : other.right) right[kind] += tally;
  for (const auto& [fault, tally] : other.faults) faults[fault] += tally;
  alarms.insert(alarms.end(), other.alarms.begin(), other.alarms.end());
  return *this;
}

Findings CheckRandomProgram(uint64_t seed, uint64_t index) {
  Findings findings;
  Trials trials(seed, index);
  trials.RunRightKernels(findings);
  if (index % kProgramsPerFault == 0) trials.RunFaults(findings);
  return findings;
}

}  // namespace opcert::emulation
