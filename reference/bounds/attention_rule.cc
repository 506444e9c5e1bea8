#include "reference/bounds/attention_rule.h"

#include <numeric>
#include <unordered_map>

#include "reference/dense/rows.h"

namespace opcert {
namespace {

// Adding a term of this weight changes no sum.
constexpr double kNegligible = 0x1p-80;

FloatFormat Coarser(FloatFormat declared, ElementType own) {
  return own != ElementType::kF32 && FormatOf(own).digits < declared.digits ? FormatOf(own)
                                                                            : declared;
}

Declarations WithOnlineSoftmax(Declarations declared, bool online) {
  declared.online_softmax |= online;
  return declared;
}

}  // namespace

AttentionOperand::AttentionOperand(Frame& frame, const Value& of)
    : values(frame.Values(of)), width(of.size(-1)), largest(frame.LargestOf(of)) {
  const Errors received = frame.Received(of);
  if (received.AllExact()) return;
  errors.emplace(received, values);
  // From here on they are deviations, since the dense sums square what they are given.
  for (double& variance : errors->variance) variance = std::sqrt(variance);
  largest += LargestMagnitude(errors->radius) + LargestMagnitude(errors->variance);
}

void AttentionOperand::Measure(int64_t first_row, int64_t rows, std::vector<bool>* spoiled) {
  const auto own = [&](std::span<const double> all) {
    return all.subspan(first_row * width, rows * width);
  };
  largest = LargestMagnitude(own(values));
  if (spoiled) spoiled->assign(width, false);
  if (spoiled && !std::isfinite(largest)) {
    largest = 0;
    for (int64_t i = 0; i < rows * width; ++i) {
      const double size = std::abs(own(values)[i]);
      if (std::isfinite(size)) {
        largest = std::max(largest, size);
      } else {
        (*spoiled)[i % width] = true;
      }
    }
  }
  if (!errors) return;
  largest += LargestMagnitude(own(errors->radius)) + LargestMagnitude(own(errors->variance));
}

void AttentionRule::KeyWeights::Reset(size_t count) {
  for (std::vector<double>* part : {&radius, &drift, &deviation}) part->assign(count, 0);
}

void AttentionRule::KeyWeights::Set(size_t key, const Spread& spread) {
  radius[key] = spread.radius;
  drift[key] = spread.drift;
  deviation[key] = std::sqrt(spread.variance);
}

AttentionRule::AttentionRule(Frame& frame, const Node& node, const AttentionForm& form)
    : frame_(frame),
      declared_(WithOnlineSoftmax(frame.declared, form.online)),
      arithmetic_(declared_),
      query_(frame, node.operands[0]),
      key_(frame, node.operands[1]),
      value_(frame, node.operands[2]),
      keys_(node.operands[1].size(2)),
      scale_(form.scale),
      cap_(form.cap),
      adds_mask_(form.adds_mask),
      stored_(frame.IsStored(&node)),
      score_format_(Coarser(declared_.Narrowed(Intermediate::kScores), form.roundings.scores)),
      weight_format_(
          Coarser(declared_.Narrowed(Intermediate::kProbabilities), form.roundings.weights)),
      score_roundings_(std::max<double>(declared_.Narrowed(Intermediate::kScores) == kF64 ? 0 : 2,
                                        static_cast<double>(form.roundings.before_mask))) {}

void AttentionRule::KeepToHead(int64_t first_key) {
  key_.Measure(first_key, keys_);
  value_.Measure(first_key, keys_, &spoiled_columns_);
}

void AttentionRule::Bound(const AttentionRow& row, std::span<const double> y, Error* errors,
                          Error* log_sum) {
  std::optional<Error> all = Score(row);
  if (!all) {
    const WeightRule rule(arithmetic_, scores_);
    all = Weigh(row, rule);
    if (!all && log_sum) *log_sum = LogSumError(row, rule, log_sum->low);
    if (!all) AddUp(row, rule, y, errors);
  }
  if (all) std::fill_n(errors, y.size(), *all);
  // Only a row without keys is exactly 0, and the log of its empty sum stays as it is.
  if (all && log_sum && (all->low != 0 || all->high != 0)) {
    *log_sum = all->HasNoBound() ? *all : Error::Anything();
  }
  for (size_t i = 0; i < spoiled_columns_.size(); ++i) {
    if (spoiled_columns_[i]) errors[i] = Error::Anything();
  }
}

std::optional<Error> AttentionRule::Score(const AttentionRow& row) {
  const size_t count = row.biases.size();
  const std::span<const double> query(query_.Row(row.query), query_.width);
  const double largest_query = query_.errors ? query_.largest : LargestMagnitude(query);
  const double largest = std::max({largest_query, key_.largest * std::max(1.0, row.key_scale),
                                   value_.largest * std::max(1.0, row.value_scale)});
  // Whether a masked product is formed at all decides what a number that is not finite gives.
  if (!std::isfinite(largest_query + key_.largest + value_.largest) ||
      largest > declared_.operands.Largest()) {
    return Error::Anything();
  }
  const double scale = scale_ * row.key_scale;
  const double gain = std::abs(scale);
  const bool sinks = row.sink != -kInfinity;
  // An additive mask meets the scores of the keys that it hides, and infinity less infinity is NaN.
  const size_t formed = adds_mask_ ? keys_ : count;
  const auto dots = [&](Terms terms, size_t keys, std::vector<double>& out) {
    out.resize(keys);
    DotRows(terms, query, key_.Row(row.first_key), out);
  };
  dots(Terms::kMagnitudes, formed, magnitudes_);
  const FloatFormat narrow = score_format_;
  const double limit = std::min(declared_.accumulator.Largest(), narrow.Largest());
  if (adds_mask_ && std::max(1.0, gain) * LargestMagnitude(magnitudes_) > limit) {
    return Error::Anything();
  }
  if (!sinks && std::ranges::count(row.biases, -kInfinity) == std::ssize(row.biases)) {
    if (declared_.empty_rows == EmptyRows::kZero) return Error::Exact(0);
    return declared_.empty_rows == EmptyRows::kNan && stored_ ? Error::Exact(kNan)
                                                              : Error::Anything();
  }
  dots(Terms::kProducts, count, scores_);
  const Spread operand = arithmetic_.OperandNarrowing();
  if (operand.radius > 0) dots(Terms::kSquares, count, squares_);

  const auto depth = static_cast<double>(query_.width);
  const double lost = arithmetic_.tiny + (operand.radius > 0 ? declared_.operands.Tiny() : 0);
  const double most_gain = std::max({1.0, gain, std::abs(scale_)});
  // The keys' scale is one more factor, of each of them or of the other scale.
  const double roundings = depth + (row.key_scale == 1 ? 4 : 6);
  const Spread underflow =
      Spread::Worst(depth * lost * most_gain * (2 + largest_query + key_.largest) +
                    (narrow == kF64 ? 0 : 3 * std::max(1.0, gain) * arithmetic_.Underflow(narrow)));
  const Spread narrowing = arithmetic_.Narrowing(narrow);
  score_errors_.assign(count, {});
  largest_score_ = 0;
  for (size_t j = 0; j < count; ++j) {
    if (row.biases[j] == -kInfinity) {
      scores_[j] = -kInfinity;
      continue;
    }
    // Without a cap between them, the bias may be a term of the product's sum.
    const double bias = cap_ > 0 ? 0 : row.biases[j];
    const double product = scale * scores_[j];
    scores_[j] = product + bias;
    const double magnitude = gain * magnitudes_[j] + std::abs(bias);
    // A kernel may scale after the sum.
    largest_score_ = std::max({largest_score_, magnitude, magnitudes_[j]});
    Spread& error = score_errors_[j];
    error = underflow +
            arithmetic_.Summing(
                {roundings, magnitude, LargestPartial(scores_[j], magnitude), row.score_coherence});
    // The query, the key and a product with the scale may each be narrowed.
    if (operand.radius > 0) {
      const Spread shared = Arithmetic::Shared(operand, product);
      error += Spread{
          3 * operand.radius * magnitude,
          3 * (operand.variance * (gain * gain * squares_[j] + bias * bias) + shared.variance),
          3 * shared.drift};
    }
    if (narrowing.radius > 0) {
      const Spread scaled = narrowing * std::abs(product);
      error += Spread{scaled.radius * score_roundings_, scaled.variance * score_roundings_,
                      scaled.drift * score_roundings_} +
               narrowing * (bias == 0 ? 0 : std::abs(scores_[j]));
    }
    if (cap_ > 0) {
      const double capped = Cap(product, error);
      const double size = std::abs(capped) + std::abs(row.biases[j]);
      scores_[j] = capped + row.biases[j];
      error += arithmetic_.Operations(size, 2) + narrowing * size;
      largest_score_ = std::max({largest_score_, size, magnitude / cap_, cap_});
    }
    if (!row.bias_errors.empty()) error += row.bias_errors[j];
  }
  CarryIntoScores(row);
  if (sinks) {
    // Kernels divide it by the scale, to treat it as they do a product.
    const double size = std::abs(row.sink);
    scores_.push_back(row.sink);
    score_errors_.push_back(row.sink_error + arithmetic_.Operations(size, 6) + narrowing * size);
    largest_score_ = std::max(largest_score_, size);
  }
  if (!(2 * largest_score_ <= limit) || std::ranges::any_of(scores_, IsNan<double>)) {
    return Error::Anything();
  }
  return std::nullopt;
}

// Many kernels make tanh of exponentials, so that its error is not relative to its result.
double AttentionRule::Cap(double product, Spread& error) const {
  const double unit = std::tanh(product / cap_);
  const double flattest = std::tanh(std::max(0.0, std::abs(product) - error.radius) / cap_);
  const double hasty = declared_.math == Math::kFast ? 0x1p-11 * std::abs(unit) + 1e-5 : 0;
  const Spread narrowing = arithmetic_.Narrowing(score_format_) * std::abs(cap_ * unit);
  error = error * (1 - flattest * flattest) + narrowing + narrowing + narrowing +
          Spread::Smooth(cap_ * (16 * arithmetic_.u_sum + arithmetic_.u_division + hasty));
  return cap_ * unit;
}

void AttentionRule::CarryIntoScores(const AttentionRow& row) {
  const size_t count = row.biases.size();
  const double gain = std::abs(scale_ * row.key_scale);
  const auto add = [&](std::array<const double*, 3> of_query,
                       std::array<const double*, 3> of_keys) {
    SpreadArrays sums(count);
    const auto span = [&](const double* first) { return std::span(first, query_.width); };
    DotRows(Terms::kMagnitudes, span(of_query[0]), of_keys[0], sums.radius);
    DotRows(Terms::kSquares, span(of_query[1]), of_keys[1], sums.variance);
    DotRows(Terms::kMagnitudes, span(of_query[2]), of_keys[2], sums.drift);
    for (size_t j = 0; j < count; ++j) score_errors_[j] += sums[j] * gain;
  };
  const auto values = [](const AttentionOperand& of, int64_t at) {
    return std::array{of.Row(at), of.Row(at), of.Row(at)};
  };
  const auto errors = [](const AttentionOperand& of, int64_t at) -> std::array<const double*, 3> {
    const int64_t first = at * of.width;
    return {&of.errors->radius[first], &of.errors->variance[first], &of.errors->drift[first]};
  };
  if (query_.errors) add(errors(query_, row.query), values(key_, row.first_key));
  if (key_.errors) add(values(query_, row.query), errors(key_, row.first_key));
  if (query_.errors && key_.errors) add(errors(query_, row.query), errors(key_, row.first_key));
}

// Keys with one score are likely to be equal, and then to err alike.
void AttentionRule::CountRepeats() {
  repeats_.assign(scores_.size(), 1);
  if (!frame_.Thorough()) return;
  std::unordered_map<double, double> counts;
  for (const double score : scores_) ++counts[score];
  for (size_t j = 0; j < scores_.size(); ++j) repeats_[j] = counts[scores_[j]];
}

// A shift of all scores changes nothing, so the worst case is taken relative to the top key.
std::optional<Error> AttentionRule::Weigh(const AttentionRow& row, const WeightRule& rule) {
  const size_t count = scores_.size();
  weights_ = scores_;
  ToWeights<double>(weights_);
  CountRepeats();
  const FloatFormat narrow = weight_format_;
  const Spread narrowing = arithmetic_.Narrowing(narrow);
  const Spread operand = arithmetic_.OperandNarrowing();
  const Spread rescaling = rule.Rescaling(static_cast<double>(count));
  const auto argument = [&](size_t j) {
    return score_errors_[j] + rule.Exponential(scores_[j]) + narrowing +
           Spread::Smooth(8 * arithmetic_.u);
  };
  const double of_top = frame_.Reach(argument(rule.top)) + frame_.Reach(rescaling);
  top_reach_ = of_top;
  const double tiny = std::max({arithmetic_.tiny, narrow.Tiny(), declared_.operands.Tiny()});
  // The definition's own conversion keeps subnormals.
  const FloatFormat declared = declared_.Narrowed(Intermediate::kProbabilities);
  const double lost = std::max({arithmetic_.tiny, narrow.Ulp(0), arithmetic_.Underflow(declared),
                                declared_.operands.Tiny()});
  moved_.Reset(count);
  scaled_.Reset(count);
  total_shift_ = 0;
  terms_ = 0;
  for (size_t j = 0; j < count; ++j) {
    if (scores_[j] == -kInfinity) continue;
    const double weight = weights_[j];
    const Spread own = argument(j);
    const double reach = frame_.Reach(own);
    const double both = reach + of_top;
    const double shift = j == rule.top ? 0
                         : both < 1
                             ? weight * Grown(both)
                             : weights_[rule.top] * std::exp(scores_[j] - rule.maximum + both);
    // A large error is no small perturbation, so it is taken at its worst.
    Spread moved = of_top >= 1 || reach >= 1
                       ? Spread::Worst(shift)
                       : OfExponential(own + Spread::Worst(rescaling.drift), reach) * weight;
    // The weights are narrowed as operands, and so are the values.
    Spread scaled = (narrowing + operand + operand) * (weight + shift);
    if (weight < tiny) {
      const double most = std::min(weight + shift, lost);
      const Spread underflow =
          weight < lost ? Spread::Worst(most) : Spread{most, most * most / 3, 0};
      scaled += underflow;
      moved += underflow;
      moved.radius = shift + most;
    } else {
      moved.radius = shift;
    }
    moved.variance *= repeats_[j];
    scaled.variance *= repeats_[j];
    moved_.Set(j, moved);
    scaled_.Set(j, scaled);
    total_shift_ += moved.radius;
    terms_ += weight + shift > kNegligible;
    weights_[j] += shift;
  }
  if (arithmetic_.MayOverflow(2 * terms_ * value_.largest * std::max(1.0, row.value_scale))) {
    return Error::Anything();
  }
  return total_shift_ <= kLargestShift ? std::nullopt : std::optional(Unbounded(rule));
}

Error AttentionRule::Unbounded(const WeightRule& rule) const {
  return rule.MayOverflow(largest_score_, value_.largest) ? Error::Anything() : Error::Unbounded();
}

std::span<const double> AttentionRule::ValueColumn(const AttentionRow& row, int64_t column) {
  const int64_t head = row.first_key / keys_ * keys_;
  if (columns_of_ != head) {
    columns_.resize(keys_ * value_.width);
    for (int64_t j = 0; j < keys_; ++j) {
      const double* values = value_.Row(head + j);
      for (int64_t i = 0; i < value_.width; ++i) columns_[i * keys_ + j] = values[i];
    }
    columns_of_ = head;
  }
  return {&columns_[column * keys_ + row.first_key - head], row.biases.size()};
}

// The relative error of adding the weights up, and of dividing by that sum.
Spread AttentionRule::Denominator(const AttentionRow& row, const WeightRule& rule) const {
  const Spread steps = rule.Rescaling(terms_) + rule.Normalizing();
  Spread denominator = arithmetic_.Summing({terms_, 1, 1, row.sum_coherence}) + steps;
  if (declared_.online_softmax) {
    // Parts of a row are merged through its log-sum-exp, whose rounding scales every output. That
    // loses no more than what the other keys add to the top score.
    const double top = weights_[rule.top];
    const double others =
        std::max(0.0, std::accumulate(weights_.begin(), weights_.end(), 0.0) - top) / top;
    const double log_sum = std::abs(rule.maximum) + std::log(terms_);
    denominator += Spread::Smooth(2 * std::min(arithmetic_.u_sum * log_sum, others));
  }
  denominator.radius = frame_.Reach(denominator);
  return denominator;
}

// Here a shift of all scores does count. They share the errors of the query and of the scale, so
// their deviations add up in full.
Error AttentionRule::LogSumError(const AttentionRow& row, const WeightRule& rule,
                                 double log_sum) const {
  const Spread denominator = Denominator(row, rule);
  const double lost = total_shift_ + denominator.radius;
  if (!(lost <= kLargestShift)) return Unbounded(rule);
  const double deviation = std::reduce(moved_.deviation.begin(), moved_.deviation.end());
  Spread scores = {top_reach_ + total_shift_, deviation * deviation,
                   std::reduce(moved_.drift.begin(), moved_.drift.end())};
  if (top_reach_ >= 1) scores = Spread::Worst(scores.radius);
  // The logarithm errs by 3 ulps, and each part that is merged takes one and adds its maximum.
  const double of_count = std::log(terms_);
  const double hasty = declared_.math == Math::kFast ? 0x1p-20 : 0;
  const Spread last = Spread::Smooth(12 * arithmetic_.u * of_count + hasty) +
                      arithmetic_.Operations(std::abs(rule.maximum) + of_count, 6);
  return FromSum(log_sum, (scores + denominator) * (1 / (1 - lost)) + last);
}

void AttentionRule::AddUp(const AttentionRow& row, const WeightRule& rule,
                          std::span<const double> y, Error* errors) {
  const size_t width = y.size();
  const size_t count = row.biases.size();
  const auto of_keys = [count](std::span<const double> all) { return all.first(count); };
  const double* values = value_.Row(row.first_key);
  std::vector<double> magnitudes(width);
  AddRows(Terms::kMagnitudes, of_keys(weights_), values, magnitudes);
  SpreadArrays direct(width);
  if (LargestMagnitude(scaled_.radius) > 0) {
    AddRows(Terms::kMagnitudes, of_keys(scaled_.radius), values, direct.radius);
    AddRows(Terms::kSquares, of_keys(scaled_.deviation), values, direct.variance);
    AddRows(Terms::kMagnitudes, of_keys(scaled_.drift), values, direct.drift);
  }
  if (const auto& carried = value_.errors) {
    const int64_t first = row.first_key * value_.width;
    AddRows(Terms::kMagnitudes, of_keys(weights_), &carried->radius[first], direct.radius);
    AddRows(Terms::kSquares, of_keys(weights_), &carried->variance[first], direct.variance);
    AddRows(Terms::kMagnitudes, of_keys(weights_), &carried->drift[first], direct.drift);
  }
  const Spread steps = rule.Rescaling(terms_) + rule.Normalizing();
  const Spread denominator = Denominator(row, rule);
  if (!(total_shift_ + denominator.radius <= kLargestShift)) {
    std::fill_n(errors, width, Unbounded(rule));
    return;
  }
  const FloatFormat narrow = weight_format_;
  const Spread operand = arithmetic_.OperandNarrowing();
  // Equal weights below the normal range all round alike.
  const double coarse = narrow == kF64 ? 0 : std::min(1.0, narrow.Ulp(0) * terms_);
  const Spread shared = Arithmetic::Shared(operand, 2) +
                        Arithmetic::Shared(arithmetic_.Narrowing(narrow), 1) +
                        Spread{0, coarse * coarse / 48, 0};
  const Spread underflow = Spread::Worst(2 * static_cast<double>(scores_.size()) *
                                             arithmetic_.tiny * (1 + value_.largest) +
                                         (operand.radius > 0 ? declared_.operands.Tiny() : 0));
  const double gain = 1 / (1 - total_shift_ - denominator.radius);
  for (double& deviation : moved_.deviation) deviation *= deviation;
  const DistanceWeights distances = {moved_.radius.data(), moved_.drift.data(),
                                     moved_.deviation.data()};
  const Spread sink = count < scores_.size() ? Spread{moved_.radius[count], moved_.deviation[count],
                                                      moved_.drift[count]}
                                             : Spread{};
  for (size_t i = 0; i < width; ++i) {
    const double mean = y[i] / row.value_scale;
    // Moving weight to a key matters only as far as its value differs from the output.
    const DistanceSums sums =
        SumDistances(ValueColumn(row, static_cast<int64_t>(i)), mean, distances);
    const double partial = LargestPartial(mean, magnitudes[i]);
    Spread summing = arithmetic_.Summing({terms_, magnitudes[i], partial, row.sum_coherence}) +
                     Spread{steps.radius * magnitudes[i], steps.variance * partial * partial,
                            Spread::Smooth(16 * arithmetic_.u_sum).drift * partial} +
                     arithmetic_.SummingParts({std::min(terms_, 4.0), magnitudes[i], partial});
    summing.radius = frame_.Reach(summing);
    const Spread spread = Spread{sums.first, sums.squared, sums.second} + direct[i] + summing +
                          (denominator + shared + sink) * std::abs(mean);
    errors[i] = FromSum(
        y[i], spread * (gain * row.value_scale) + underflow * std::max(1.0, row.value_scale));
  }
}

}  // namespace opcert
