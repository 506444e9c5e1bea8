#include "suites/python/core/one_result.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/judge/comparison.h"
#include "reference/judge/decisions.h"
#include "reference/program/program.h"
#include "reference/program/region.h"
#include "reference/tensor/layout.h"
#include "suites/diagnose/precision.h"
#include "suites/diagnose/where.h"
#include "suites/exchange/case_folder.h"
#include "suites/report/terminal_report.h"
#include "suites/report/text.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"

namespace opcert::python {
namespace {

constexpr int64_t kSmallestBlock = 1 << 13;
constexpr int64_t kLargestSavedElements = 1 << 22;
// Bounding an element takes about as long as this many multiply-adds.
constexpr int64_t kElementPrice = 32;

// Boxes of about `elements` each, which follow one another in memory.
std::vector<Box> Blocks(const Shape& shape, int64_t elements) {
  size_t axis = shape.size() - 1;
  int64_t inner = 1;
  while (axis > 0 && inner * shape[axis] <= elements) inner *= shape[axis--];
  const int64_t parts = std::max<int64_t>(1, shape[axis] * inner / elements);
  std::vector<Box> blocks;
  for (int64_t first = 0; first < ElementCount(shape); first += inner * shape[axis]) {
    Box line = Box::Element(shape, first);
    for (size_t later = axis; later < shape.size(); ++later) line.shape[later] = shape[later];
    for (int64_t part = 0; part < parts; ++part) {
      const int64_t start = part * shape[axis] / parts;
      blocks.push_back(line.Along(axis, start, (part + 1) * shape[axis] / parts - start));
    }
  }
  return blocks;
}

double Price(const Value& value) {
  const Program program({value});
  int64_t price = program.Work();
  for (const Node* node : program.Nodes()) price += kElementPrice * ElementCount(node->shape);
  return static_cast<double>(price);
}

// The smallest blocks that repeat little of each other's work.
std::vector<Box> CheapBlocks(const Value& result) {
  for (int64_t elements = kSmallestBlock;; elements *= 4) {
    std::vector<Box> blocks = Blocks(result.shape(), elements);
    const double each = Price(RegionOf(result, blocks[0]));
    if (each * static_cast<double>(blocks.size()) <= 2 * Price(result)) return blocks;
  }
}

class OutputJudge {
 public:
  OutputJudge(const StoredOp& op, size_t output, const Inputs& inputs, std::string_view actual)
      : op_(op),
        declared_(op.Declared()),
        name_(op.outputs[output]),
        result_(op.program[output]),
        inputs_(inputs),
        actual_(actual),
        blocks_(CheapBlocks(result_)),
        judged_(blocks_.size()) {}

  Finding Run(int64_t jobs) {
    ParallelFor(
        jobs, std::ssize(blocks_), [] { return 0; },
        [&](int /*state*/, int64_t block) { Judge(block); });
    // A wrong element says more than a statistic does.
    auto failed = std::ranges::find_if(judged_, [](const Judged& j) { return !j.wrong.empty(); });
    if (failed == judged_.end()) failed = std::ranges::find(judged_, true, &Judged::alarm);
    if (failed != judged_.end())
      return {Verdict::kFail, Explain(blocks_[failed - judged_.begin()])};
    const auto doubtful = [](const Judged& judged) { return !judged.doubt.empty(); };
    if (2 * std::ranges::count_if(judged_, doubtful) <= std::ssize(judged_)) return {};
    return {Verdict::kInconclusive, std::ranges::find_if(judged_, doubtful)->doubt};
  }

 private:
  struct Judged {
    std::vector<int64_t> wrong;  // In the whole output.
    bool alarm = false;
    std::string doubt;
  };

  int64_t First(const Box& box) const { return OffsetOf(box.start, DenseStrides(result_.shape())); }

  std::vector<double> Actual(const Box& box) const {
    const TensorSpec spec = {name_, result_.type(), box.shape};
    return Unpack(spec, actual_.substr(First(box) * Bits(spec.type) / 8, StoredBytes(spec)));
  }

  void Judge(int64_t block) {
    if (WasInterrupted()) throw Interrupted();
    const Box& box = blocks_[block];
    const TensorSpec spec = {name_, result_.type(), box.shape};
    const Expectation expectation({RegionOf(result_, box)}, inputs_);
    std::vector<Tolerance> tolerances = expectation.Allow(declared_);
    Comparison comparison = Compare(expectation, 0, tolerances[0], Actual(box));
    if (comparison.widened) tolerances[0] = std::move(*comparison.widened);
    const int64_t first = First(box);
    for (int64_t& index : comparison.wrong) index += first;
    judged_[block] = {std::move(comparison.wrong), comparison.statistic > 1,
                      Discern(expectation, {&spec, 1}, tolerances).doubt};
  }

  std::string Explain(const Box& box) const {
    StoredOp part = op_;
    part.outputs = {name_};
    part.program = {RegionOf(result_, box)};
    const TemporaryOp registered(SpecOf(part));
    const Case test = CaseOf(registered.kind, inputs_);
    Stage stage(test, nullptr);
    Evidence evidence;
    std::string message = JudgeOutput(stage, 0, declared_, Actual(box), &evidence).message;
    std::vector<int64_t> wrong;
    for (const Judged& judged : judged_) {
      wrong.insert(wrong.end(), judged.wrong.begin(), judged.wrong.end());
    }
    std::string where;
    if (evidence.worst) {
      const Shape& shape = result_.shape();
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        evidence.worst->index[axis] += box.start[axis];
      }
      message = MismatchText(*evidence.worst, evidence.tolerance->rule, wrong.size(),
                             ElementCount(shape));
      where = WhereWrong(shape, stage.signature.axes, 1, wrong);
    }
    return fmt::format("{}\n{}{}", message,
                       PrecisionText(PrecisionOfOutput(stage, 0, declared_, Actual(box))),
                       where.empty() ? "" : fmt::format("  where     {}\n", where));
  }

  const StoredOp& op_;
  Declarations declared_;
  const std::string& name_;
  const Value& result_;
  const Inputs& inputs_;
  std::string_view actual_;
  std::vector<Box> blocks_;
  std::vector<Judged> judged_;
};

std::vector<std::vector<double>> Unpacked(const StoredOp& op,
                                          std::span<const std::string_view> actual) {
  std::vector<std::vector<double>> values;
  for (const Value& result : op.program) {
    values.push_back(
        Unpack({.type = result.type(), .shape = result.shape()}, actual[values.size()]));
  }
  return values;
}

std::string Save(const StoredOp& op, const Inputs& inputs, std::span<const std::string_view> actual,
                 const std::string& folder) try {
  if (folder.empty() || Program(op.program).PeakElements() > kLargestSavedElements) return "";
  ExportStoredCase(op, inputs, Unpacked(op, actual), folder);
  std::string command = "opcert judge " + ShellWord(folder);
  for (const std::string& output : op.outputs) {
    command += " " + ShellWord(fmt::format("{}/actual_{}.npy", folder, output));
  }
  return fmt::format("  replay    {}\n", command);
} catch (const InputError& error) {
  return fmt::format("  note      it was not saved: {}\n", error.what());
}

}  // namespace

Finding JudgeResult(const StoredOp& op, const Inputs& inputs,
                    std::span<const std::string_view> actual, const std::string& folder,
                    int64_t jobs) {
  Finding finding;
  StoredOp held = op;
  if (ReturnsDecisions(op.program)) {
    Followed followed =
        FollowDecisions(Expectation(op.program, inputs), op.Declared(), Unpacked(op, actual));
    held.program = std::move(followed.outputs);
    if (!followed.doubt.empty()) finding = {Verdict::kInconclusive, std::move(followed.doubt)};
  }
  for (size_t output = 0; output < op.outputs.size(); ++output) {
    Finding own = OutputJudge(held, output, inputs, actual[output]).Run(jobs);
    if (own.verdict == Verdict::kFail) {
      return {Verdict::kFail, own.text + Save(op, inputs, actual, folder)};
    }
    if (finding.verdict == Verdict::kPass) finding = std::move(own);
  }
  return finding;
}

}  // namespace opcert::python
