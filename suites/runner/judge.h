// From a backend's answer to a verdict.
#pragma once

#include <map>
#include <span>

#include "suites/runner/link/worker_link.h"
#include "suites/runner/symptom.h"

namespace opcert {

// One output, as it was compared. Of a large one, it has the values of one region.
struct Evidence {
  Stage* stage = nullptr;
  size_t output = 0;
  Box box;  // What the next three are of, in logical order.
  const Tolerance* tolerance = nullptr;
  std::span<const double> expected;
  std::vector<double> actual;
  std::vector<int64_t> wrong;  // In the whole output. Empty if they are too many to list.
  std::optional<WrongElement> worst;
  std::map<size_t, std::vector<double>> others;  // What the op's other outputs held.
  bool sampled = false;                          // Elements that were not judged may be wrong too.
  std::shared_ptr<Stage> part;                   // It holds the tolerance of a region.
};

struct Outcome {
  Verdict verdict = Verdict::kPass;
  FailureKind kind = FailureKind::kMismatch;  // Of a failure.
  std::string message;                        // Why it did not pass, in one line.
  std::string implementation;
  std::string log;
  Symptom symptom = Symptom::kNone;  // The gravest of any output.
  OutputSet wrong_outputs = 0;
  double error = 0;  // The RelativeError of the element that the message names.
  double tolerance_used = 0;
  std::optional<Sensitivity> sensitivity;  // Wherever an output was compared.
  std::string covered;                     // What was judged, unless it was every element.
  // Only the statistic objects, so the alarm needs confirming on fresh data.
  bool statistical = false;
  // What the op declared by each of its runs, if RunOptions asks to keep that.
  std::vector<worker::Settings> declarations;
  // In a certification: the line of a case that was judged in place of an inconclusive one, or
  // that there is none, though the default declarations need none.
  std::string witness;
  bool blind = false;

  bool Failed() const { return verdict == Verdict::kFail; }
  // It ran, and nothing was found wrong, whether or not that proves much.
  bool Unfaulted() const { return verdict == Verdict::kPass || verdict == Verdict::kInconclusive; }
};

// `evidence`, if given, points into `trial`. It gets the output with the gravest failure, or else
// the one that used most of its tolerance.
Outcome Judge(Trial& trial, const Claims& claims, const Answer& answer,
              Evidence* evidence = nullptr);
// All of a stage's outputs, as the backend stored them.
Outcome JudgeOutputs(Stage& stage, const Declarations& declared,
                     std::span<const std::string_view> outputs, Evidence* evidence);
// An output that does not fail is inconclusive if the stage as a whole is.
Outcome JudgeOutput(Stage& stage, size_t output, const Declarations& declared,
                    std::vector<double> actual, Evidence* evidence);

// What the stage can tell, whatever a backend returns.
Discernment DiscernmentOf(Stage& stage, const Declarations& declared);
// Of outputs in which nothing was found wrong.
Outcome Unfaulted(const Discernment& discernment, double tolerance_used);
// The poison that is no NaN. In an integer or a single byte it is a value that a kernel may well
// compute.
double FinitePoison(ElementType type);
std::string MismatchText(const WrongElement& worst, std::string_view rule, size_t wrong,
                         size_t elements);

// Withdraws a statistical alarm unless other data, in the same shape, raises it too.
void ConfirmStatistic(const Trial& trial, WorkerLink& link, Outcome& outcome);
// Ends the link's worker, and gives a failure if the backend dies in `close`.
std::optional<Outcome> CheckClosing(WorkerLink& link);
// Runs, judges and confirms.
Outcome Check(Trial& trial, WorkerLink& link, Evidence* evidence = nullptr);

}  // namespace opcert
