#include "reference/bounds/delta_state.h"

#include <numeric>

namespace opcert {
namespace {

// The steps whose updates a chunked kernel solves for at once.
constexpr double kSolvedSteps = 64;
// How often it may narrow what an update, or an output, is made of.
constexpr double kUpdateNarrowings = 6;
constexpr double kOutputNarrowings = 4;

double Dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

DeltaStateError::DeltaStateError(const Arithmetic& arithmetic, int64_t depth,
                                 std::span<const double> log_decays, double initial,
                                 const Spread& error)
    : arithmetic_(arithmetic),
      depth_(depth),
      decays_(arithmetic, log_decays),
      narrowing_(ChunkNarrowing(arithmetic)),
      size_(initial),
      largest_(initial),
      lasting_(error),
      fresh_(depth * depth),
      settled_(depth * depth),
      along_key_(depth) {
  for (int64_t i = 0; i < depth; ++i) settled_[i * depth + i] = error.variance;
}

void DeltaStateError::Step(const DeltaStep& step) {
  const int64_t t = step_++;
  const DeltaVector& key = step.key;
  const auto depth = static_cast<double>(depth_);
  const double decay = std::exp(step.log_decay + step.log_decay_error.radius);
  const double rate = std::abs(step.rate) + step.rate_error.radius;
  const double reach = key.norm + key.error.radius;
  const double gain =
      decay * std::max(1.0, step.rate < 0 ? 1 + rate * reach * reach : rate * reach * reach - 1);
  const double earlier = size_ * decay;
  size_ = std::max({earlier, step.state, rate * step.value * reach});
  largest_ = std::max(largest_, size_);
  largest_factor_ = std::max({largest_factor_, reach, step.value});

  // The error of the update, rate·(value − keyᵀS), which is written along the key.
  const double difference = step.value + step.recalled;
  const double magnitude = rate * (step.value + reach * earlier);
  const double terms = std::max(step.terms, reach * earlier / std::sqrt(depth));
  const double usual = rate * std::hypot(step.value, step.recalled, terms);
  Spread written = arithmetic_.Operations(magnitude, depth + kSolvedSteps) +
                   step.value_error * rate + step.rate_error * difference +
                   key.error * (rate * earlier) + Repeated(narrowing_, kUpdateNarrowings) * usual;
  written.radius += kUpdateNarrowings * narrowing_.radius * magnitude;
  written += Repeated(Flushing(usual), kUpdateNarrowings) * (1 + largest_);
  // Those of the key that it is written with fall on every element.
  const Spread scattered =
      key.error * (rate * difference) +
      Flushing(std::min(size_, reach) / std::sqrt(depth)) * (1 + rate * difference);
  // Those of the decay, and the state's own roundings, may repeat at every step.
  const Spread scaling = (decays_.Lasting(t) + step.log_decay_error) * earlier +
                         Spread::Smooth(3 * arithmetic_.u_sum * size_);
  const double underflow = arithmetic_.tiny * (2 * std::sqrt(depth) + largest_);

  lasting_ = lasting_ * gain + written * reach + scattered + scaling + Spread::Worst(underflow);
  passing_ = decays_.Passing(t) * earlier;
  StepCovariance(step, decay, written.variance,
                 scattered.variance + scaling.variance +
                     narrowing_.variance * usual * usual * reach * reach / depth);
}

// With P = I − rate·kkᵀ, the settled covariance C becomes PCP.
void DeltaStateError::StepCovariance(const DeltaStep& step, double decay, double written,
                                     double scattered) {
  const std::span<const double> key = step.key.values;
  const double kept = decay * decay;
  for (size_t i = 0; i < fresh_.size(); ++i) {
    settled_[i] = kept * (settled_[i] + fresh_[i] * (1 / kSolvedSteps));
    fresh_[i] *= kept * (1 - 1 / kSolvedSteps);
  }
  for (int64_t i = 0; i < depth_; ++i) {
    along_key_[i] = step.rate * Dot(std::span(settled_).subspan(i * depth_, depth_), key);
  }
  const double both = step.rate * Dot(along_key_, key);
  for (int64_t i = 0; i < depth_; ++i) {
    const double cross = both * key[i] - along_key_[i];
    for (int64_t j = 0; j < depth_; ++j) {
      settled_[i * depth_ + j] += cross * key[j] - key[i] * along_key_[j];
      fresh_[i * depth_ + j] += written * key[i] * key[j];
    }
    fresh_[i * depth_ + i] += scattered;
  }
}

double DeltaStateError::VarianceAlong(std::span<const double> direction) const {
  double variance = 0;
  for (int64_t i = 0; i < depth_; ++i) {
    double row = 0;
    for (int64_t j = 0; j < depth_; ++j) {
      row += (settled_[i * depth_ + j] + fresh_[i * depth_ + j]) * direction[j];
    }
    variance += direction[i] * row;
  }
  return std::max(variance, 0.0);
}

Spread DeltaStateError::OfOutput(const DeltaVector& query, double terms, double result) const {
  const auto depth = static_cast<double>(depth_);
  const double reach = query.norm + query.error.radius;
  Spread spread = lasting_ * reach;
  spread.variance = VarianceAlong(query.values);
  const double usual = std::max({terms, result, reach * size_ / std::sqrt(depth)});
  spread += passing_ * reach + query.error * size_ +
            arithmetic_.Operations(reach * size_, depth + kSolvedSteps) +
            Repeated(narrowing_, kOutputNarrowings) * usual;
  spread.radius += kOutputNarrowings * narrowing_.radius * reach * size_;
  const Spread flushing = Flushing(std::min(size_, reach) / std::sqrt(depth));
  return spread + Repeated(flushing, kOutputNarrowings) * (reach + largest_);
}

Spread DeltaStateError::OfRow(int64_t row, double largest) const {
  const int64_t diagonal = row * depth_ + row;
  const double variance = std::max(settled_[diagonal] + fresh_[diagonal], 0.0);
  return Spread{lasting_.radius, variance, lasting_.drift} + passing_ +
         arithmetic_.Operations(size_, kSolvedSteps) +
         Repeated(narrowing_, kOutputNarrowings) * largest +
         Repeated(Flushing(largest), kOutputNarrowings) * (1 + largest_);
}

// By chance, unless the usual element is itself so small. The radius is a vector's 2-norm.
Spread DeltaStateError::Flushing(double usual) const {
  const double lost = arithmetic_.InnerUnderflow();
  if (lost == 0) return {};
  const double root = std::sqrt(static_cast<double>(depth_));
  return {lost * root, lost * lost / 3, root * std::min(usual, lost * lost / usual)};
}

bool DeltaStateError::MayOverflow(double gain) const {
  return arithmetic_.InnerMayOverflow(std::max(gain, 1.0) * 2 *
                                      std::max(largest_ + lasting_.Likely(), largest_factor_));
}

}  // namespace opcert
