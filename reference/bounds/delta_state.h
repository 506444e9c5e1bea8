// The error of one head's state under the delta rule, carried from step to step.
//
// A step multiplies each column by exp(g)·(I − rate·kkᵀ), so radius and drift bound a column's
// 2-norm. Bounds on single elements would grow at every step, though the matrix shrinks them.
// Random errors are carried as a covariance, which knows that a key overwrites the errors along it.
// All columns share these, by the sizes of the largest.
#pragma once

#include <span>
#include <vector>

#include "reference/bounds/decay.h"

namespace opcert {

// A vector, and the errors of its elements.
struct DeltaVector {
  std::span<const double> values;
  double norm = 0;
  Spread error;  // Its radius and drift are 2-norms. Its variance is the largest of any element.
};

// Each size and error is the largest over the columns.
struct DeltaStep {
  DeltaVector key;
  double log_decay = 0;
  double rate = 0;
  double value = 0;
  Spread log_decay_error;
  Spread rate_error;
  Spread value_error;
  double recalled = 0;  // |keyᵀS|
  double terms = 0;     // The 2-norm of the terms of keyᵀS.
  double state = 0;     // The 2-norm of a column, after the step.
};

class DeltaStateError {
 public:
  // `initial` is the 2-norm of a column, and `error` as a DeltaVector's.
  DeltaStateError(const Arithmetic& arithmetic, int64_t depth, std::span<const double> log_decays,
                  double initial, const Spread& error);

  void Step(const DeltaStep& step);
  // Of queryᵀS. `terms` is the 2-norm of that sum's terms, and `result` its size.
  Spread OfOutput(const DeltaVector& query, double terms, double result) const;
  // Of one row of S, whose largest element is given.
  Spread OfRow(int64_t row, double largest) const;
  bool MayOverflow(double gain) const;

 private:
  // What one narrowing to f16 loses near zero.
  Spread Flushing(double usual) const;
  double VarianceAlong(std::span<const double> direction) const;
  void StepCovariance(const DeltaStep& step, double decay, double written, double scattered);

  const Arithmetic& arithmetic_;
  int64_t depth_;
  Decays decays_;
  Spread narrowing_;
  int64_t step_ = 0;
  double size_;  // The largest 2-norm of a column or an update, decayed to this step.
  double largest_;
  double largest_factor_ = 0;  // Of a key or a value.
  Spread lasting_;             // Its variance is unused.
  Spread passing_;
  // A chunk's errors are not overwritten before it ends. They wait in `fresh_`, then settle.
  std::vector<double> fresh_;
  std::vector<double> settled_;
  std::vector<double> along_key_;
};

}  // namespace opcert
