// The error of attention: a softmax of rounded scores, times the values.
#pragma once

#include <optional>
#include <vector>

#include "reference/bounds/frame.h"
#include "reference/bounds/weights.h"

namespace opcert {

// Rows of equal length, with the errors that they bring if they are not exact.
struct AttentionOperand {
  AttentionOperand(Frame& frame, const Value& of);

  const double* Row(int64_t row) const { return values.data() + row * width; }
  // Makes `largest` that of these rows alone. Given `spoiled`, it leaves out the numbers that are
  // not finite, and marks their columns there.
  void Measure(int64_t first_row, int64_t rows, std::vector<bool>* spoiled = nullptr);

  std::span<const double> values;
  int64_t width;
  double largest;
  std::optional<SpreadArrays> errors;
};

// One query against the keys that its position lets it see.
struct AttentionRow {
  int64_t query = 0;
  int64_t first_key = 0;
  // What is added to each score. -infinity hides a key.
  std::span<const double> biases;
  std::span<const Spread> bias_errors;  // Empty if they are exact.
  double score_coherence = 0;
  double sum_coherence = 0;
  // One more score, whose value is 0.
  double sink = -kInfinity;
  Spread sink_error = {};
  // What quantized keys and values are multiplied by.
  double key_scale = 1;
  double value_scale = 1;
};

// Where a definition that spells attention out rounds. A kernel may too, whatever it declares.
struct AttentionRoundings {
  ElementType scores = ElementType::kF32;
  int64_t before_mask = 0;  // How often a score is rounded before the mask is added.
  ElementType weights = ElementType::kF32;
};

struct AttentionForm {
  double scale = 1;
  double cap = 0;  // If not 0, a product s becomes cap * tanh(s / cap) before its bias is added.
  bool adds_mask = false;
  bool online = false;  // Whether a kernel declares it or not.
  AttentionRoundings roundings = {};
};

class AttentionRule {
 public:
  // The node's first operands are the query, the key and the value.
  AttentionRule(Frame& frame, const Node& node, const AttentionForm& form);
  AttentionRule(const AttentionRule&) = delete;
  AttentionRule& operator=(const AttentionRule&) = delete;

  // From here on, what other heads of keys and values hold does not count, and a value that is not
  // finite leaves only its own column unchecked.
  void KeepToHead(int64_t first_key);
  // `log_sum` gets the error of the row's log-sum-exp, which it must hold exactly when called.
  void Bound(const AttentionRow& row, std::span<const double> y, Error* errors,
             Error* log_sum = nullptr);

 private:
  // For each key, what a term with its value is off by: in all, by drift and by chance.
  struct KeyWeights {
    std::vector<double> radius, drift, deviation;

    void Reset(size_t count);
    void Set(size_t key, const Spread& spread);
  };

  // These return one error for the whole row, if it has no bound.
  std::optional<Error> Score(const AttentionRow& row);
  std::optional<Error> Weigh(const AttentionRow& row, const WeightRule& rule);
  double Cap(double product, Spread& error) const;
  void CarryIntoScores(const AttentionRow& row);
  void CountRepeats();
  void AddUp(const AttentionRow& row, const WeightRule& rule, std::span<const double> y,
             Error* errors);
  Spread Denominator(const AttentionRow& row, const WeightRule& rule) const;
  Error LogSumError(const AttentionRow& row, const WeightRule& rule, double log_sum) const;
  std::span<const double> ValueColumn(const AttentionRow& row, int64_t column);
  Error Unbounded(const WeightRule& rule) const;

  Frame& frame_;
  const Declarations declared_;
  const Arithmetic arithmetic_;
  AttentionOperand query_, key_, value_;
  int64_t keys_;
  double scale_;
  double cap_;
  bool adds_mask_;
  bool stored_;
  FloatFormat score_format_, weight_format_;
  double score_roundings_;

  // Of the current row. A sink comes after the keys.
  std::vector<double> scores_, magnitudes_, squares_, weights_, repeats_;
  std::vector<Spread> score_errors_;
  double largest_score_ = 0;
  KeyWeights moved_;   // Before normalizing, so that only a value's distance from y matters.
  KeyWeights scaled_;  // After it.
  double top_reach_ = 0;
  double total_shift_ = 0;
  double terms_ = 0;

  std::vector<bool> spoiled_columns_;
  std::vector<double> columns_;  // The current head's values, transposed.
  int64_t columns_of_ = -1;
};

}  // namespace opcert
