#include "generators/generic/generic_draw.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "generators/draw/sizes.h"
#include "generators/generic/broadcasting.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

constexpr int kAttempts = 1000;
// Making, sending and judging an element costs about this many multiply-adds.
constexpr int64_t kElementPrice = 12;
constexpr int64_t kProbeSize = 16;
// Only a budget with a long size goes beyond these, unless the signature has a limit of its own.
constexpr int64_t kInnerLimit = 1100;
constexpr int64_t kOuterLimit = 130;
constexpr int64_t kBatchLimit = 33;
constexpr int64_t kLargestAttribute = 4096;
constexpr int64_t kLongestSize = 1 << 17;
// A budget's volume is that of one tensor, before its sizes are rounded up.
constexpr int64_t kTensorsOfVolume = 12;
constexpr int64_t kWorkOfVolume = 4;

int64_t Elements(const Signature& signature) {
  int64_t elements = signature.InputElements();
  for (const TensorSpec& output : signature.outputs) elements += ElementCount(output.shape);
  return elements;
}

int64_t Price(const Signature& signature) {
  return std::min(signature.work, kMaxWork) +
         kElementPrice * std::min(Elements(signature), kMaxElements);
}

int64_t UnitPrice(const SymbolicOp& op) {
  Sizes sizes;
  if (op.Lead().batched) sizes.batch = {kProbeSize};
  for (const SizeSpec& size : op.NamedSizes()) sizes.values.push_back(size.AtMost(kProbeSize));
  Params params(op.Keys());
  op.SetSizes(sizes, params);
  const int64_t units = Product({ElementCount(sizes.batch), ElementCount(sizes.values)});
  return std::max<int64_t>(1, Price(op.Describe(params)) / units);
}

// Vector loops run along the last axes.
bool IsInner(const SymbolicOp& op, size_t size) {
  return std::ranges::any_of(op.Tensors(), [&](const TensorPattern& input) {
    return !input.axes.empty() && std::ranges::count(input.axes.back().sizes, size) > 0;
  });
}

// The named sizes and then the batch, as they are and not as counts of their multiples.
Shape ReachingSizes(const SymbolicOp& op, Dice& dice, Budget budget, Shape limits) {
  const size_t named = op.NamedSizes().size();
  std::vector<size_t> inner;
  int64_t free = 0;
  for (size_t i = 0; i < named; ++i) {
    if (limits[i] == 1) continue;
    limits[i] *= op.NamedSizes()[i].multiple;
    if (IsInner(op, i)) inner.push_back(i);
    ++free;
  }
  // One leading axis is enough to be large.
  for (size_t i = named; i + 1 < limits.size(); ++i) limits[i] = 4;
  // A signature does not say which size is summed, or whether three of them meet in one tensor.
  // If they do, Fit halves them.
  if (free + (limits.size() > named ? 1 : 0) > 2) budget = ForProduct(budget);
  const size_t reduced =
      inner.empty() ? limits.size() - 1 : inner[dice.Between(0, std::ssize(inner) - 1)];
  return opcert::DrawSizes(dice, budget, limits, reduced);
}

void DrawWord(Dice& dice, const Key& key, Params& params) {
  std::vector<std::string> words = key.words;
  std::erase_if(words, [&](const std::string& word) { return !dice.Admits(key.name, word); });
  if (words.empty()) return;
  // The default gets a second ticket: in f32, the smallest errors show.
  params.SetWord(key.name, words[dice.Between(0, std::ssize(words)) % words.size()]);
}

// With two digits, so that the case line stays short.
double Short(double value) {
  const std::string text = fmt::format("{:.2g}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

double DrawReal(Dice& dice, const AttributeSpec& attribute) {
  const double fallback = std::get<double>(attribute.key.fallback);
  const bool bounded = std::isfinite(attribute.high - attribute.low);
  if (bounded && dice.Chance(30)) {
    const auto share = static_cast<double>(std::clamp<int64_t>(dice.Between(-10, 110), 0, 100));
    return Short(attribute.low + (attribute.high - attribute.low) * share / 100);
  }
  // The default tells the scale.
  const double factor =
      dice.Pick<double>({1e-4, 0.01, 0.1, 0.5, 2, 10, 100, 1e4, attribute.low < 0 ? -1 : 3.0});
  return Short((fallback == 0 ? 1 : fallback) * factor);
}

void DrawAttribute(Dice& dice, const AttributeSpec& attribute, Params& params) {
  const Key& key = attribute.key;
  if (key.kind == Key::Kind::kWord) return DrawWord(dice, key, params);
  // An axis is drawn with the shape.
  if (!dice.Admits(key.name) || key.role == Key::Role::kAxis) return;
  if (key.kind == Key::Kind::kList) {
    Shape order = std::get<Shape>(key.fallback);
    for (int64_t i = std::ssize(order); i-- > 1;) std::swap(order[i], order[dice.Between(0, i)]);
    return params.Set(key.name, order);
  }
  if (key.kind == Key::Kind::kReal) {
    if (dice.Chance(50)) return params.Reset(key.name);
    return params.Set(key.name,
                      std::clamp(DrawReal(dice, attribute), attribute.low, attribute.high));
  }
  const auto low = static_cast<int64_t>(attribute.low);
  const auto high = static_cast<int64_t>(attribute.high);
  if (high - low < kBatchLimit) return params.SetInt(key.name, dice.Between(low, high));
  if (dice.Chance(25)) return params.Reset(key.name);
  int64_t magnitude = dice.EdgeSize(kOuterLimit) - (dice.Chance(10) ? 1 : 0);
  if (dice.Since(3) && dice.Chance(5)) magnitude = ModelSize(dice, kLargestAttribute);
  const bool negative = low < 0 && (high <= 0 || dice.Chance(40));
  const int64_t value = negative ? std::min<int64_t>(high + 1, 0) - magnitude
                                 : std::max<int64_t>(low - 1, 0) + magnitude;
  params.SetInt(key.name, std::clamp(value, low, high));
}

// The last leading axis is the one that may be long, so it often changes places with this one.
void DrawAxis(const SymbolicOp& op, Dice& dice, Sizes& sizes, Params& params) {
  const Key* key = params.FindKey(Key::Role::kAxis);
  if (!key || !dice.Admits(key->name)) return;
  const int64_t rank = std::ssize(sizes.batch) + std::ssize(op.Lead().axes);
  if (dice.Chance(40)) return params.Reset(key->name);
  const int64_t axis = dice.Between(0, rank - 1);
  if (axis < std::ssize(sizes.batch) && dice.Chance(60))
    std::swap(sizes.batch[axis], sizes.batch.back());
  params.SetInt(key->name, dice.Chance(25) ? axis - rank : axis);
}

}  // namespace

GenericDraw::GenericDraw(std::shared_ptr<const SymbolicOp> op)
    : op_(std::move(op)), unit_price_(UnitPrice(*op_)) {}

Sizes GenericDraw::DrawSizes(Dice& dice, Budget budget) const {
  const std::vector<SymbolicOp::Size>& named = op_->NamedSizes();
  const auto axes = static_cast<int64_t>(op_->Lead().axes.size());
  int64_t batch_axes = 0;
  if (op_->Lead().batched) {
    batch_axes = dice.Weighted<int64_t>({{axes > 0 ? 2 : 0, 0}, {5, 1}, {3, 2}, {1, 3}});
    batch_axes = std::min<int64_t>(batch_axes, SymbolicOp::kMaxRank - axes);
  }
  // Each size is drawn as a count of its multiple, and a listed one apart.
  Shape limits;
  Sizes sizes;
  budget = budget.Per(unit_price_);
  for (size_t i = 0; i < named.size(); ++i) {
    const SizeSpec& size = named[i];
    const bool listed = !size.values.empty();
    const int64_t usual = (IsInner(*op_, i) ? kInnerLimit : kOuterLimit) + size.low - 1;
    const int64_t limit = size.high <= kLongestSize ? size.high : usual;
    limits.push_back(listed ? 1 : std::max<int64_t>(limit / size.multiple, 2));
    sizes.values.push_back(listed ? size.values[dice.Between(0, std::ssize(size.values) - 1)] : 0);
    budget = budget.Per(listed ? sizes.values[i] : size.multiple);
  }
  limits.resize(named.size() + batch_axes, kBatchLimit);
  if (batch_axes > 0 && axes == 0) limits.back() = kInnerLimit;
  const bool counted = budget.reach == Reach::kEdges;
  const Shape counts =
      counted ? dice.Sizes(budget, limits) : ReachingSizes(*op_, dice, budget, limits);
  for (size_t i = 0; i < named.size(); ++i) {
    const SizeSpec& size = named[i];
    if (!size.values.empty()) continue;
    int64_t value = counted ? counts[i] * size.multiple : RoundUpTo(size.multiple, counts[i]);
    // Kernels that have an upper limit tend to break at it.
    if (counted && counts[i] == budget.long_size) {
      value = size.high <= kLongestSize && dice.Chance(30) ? size.high : counts[i];
    }
    sizes.values[i] = size.AtMost(value < size.low ? size.low + value - 1 : value);
  }
  sizes.batch.assign(counts.begin() + std::ssize(named), counts.end());
  return sizes;
}

bool GenericDraw::HalveLargest(Sizes& sizes) const {
  int64_t* largest = nullptr;
  int64_t half = 0;
  const auto consider = [&](int64_t& size, int64_t smaller) {
    if (smaller >= size || (largest && size <= *largest)) return;
    largest = &size;
    half = smaller;
  };
  for (int64_t& size : sizes.batch) consider(size, (size + 1) / 2);
  for (size_t i = 0; i < sizes.values.size(); ++i) {
    const SizeSpec& size = op_->NamedSizes()[i];
    if (size.values.empty()) consider(sizes.values[i], size.AtMost((sizes.values[i] + 1) / 2));
  }
  if (largest) *largest = half;
  return largest != nullptr;
}

// The unit price misleads where the work grows faster than the product of the sizes.
Signature GenericDraw::Fit(Sizes sizes, Budget budget, Params& params) const {
  // Sizes that cannot be small must still leave the others some room.
  Shape least = {unit_price_, 64};
  for (size_t i = 0; i < sizes.values.size(); ++i) {
    const SizeSpec& size = op_->NamedSizes()[i];
    least.push_back(size.values.empty() ? size.AtMost(1) : sizes.values[i]);
  }
  const int64_t longest = budget.long_size == 0 ? 0 : std::max(budget.long_size, kLongestSize / 8);
  const int64_t allowance = 4 * (budget.work + unit_price_ * longest) + ElementCount(least);
  for (;;) {
    op_->SetSizes(sizes, params);
    Signature signature = op_->Describe(params);
    const bool reaches = Elements(signature) <= kTensorsOfVolume * budget.volume &&
                         signature.work <= kWorkOfVolume * ForProduct(budget).volume;
    const bool fits = signature.WithinLimits() && (reaches || Price(signature) <= allowance);
    if (fits || !signature.Valid() || !HalveLargest(sizes)) return signature;
  }
}

void GenericDraw::Draw(Dice& dice, Budget budget, Params& params) const {
  std::string complaint;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    for (const Key& key : op_->Keys()) {
      if (key.NamesType()) DrawWord(dice, key, params);
    }
    for (const AttributeSpec& attribute : op_->Spec().attributes) {
      DrawAttribute(dice, attribute, params);
    }
    for (const SymbolicOp::Input& input : op_->Tensors()) {
      if (input.broadcast) params.Reset(input.name);
      if (input.optional && dice.Admits(input.name)) params.SetInt(input.name, dice.Between(0, 1));
    }
    Sizes sizes = DrawSizes(dice, budget);
    DrawAxis(*op_, dice, sizes, params);
    Signature signature = Fit(std::move(sizes), budget, params);
    if (DrawBroadcasts(*op_, dice, params)) signature = op_->Describe(params);
    if (signature.Valid() && signature.WithinLimits()) return;
    complaint = signature.Valid() ? "it is too large" : signature.complaint;
    // The op may take no case as small, or as long, as was asked for.
    if (attempt % 50 == 49) budget = {std::max<int64_t>(budget.work, 1000 * attempt)};
  }
  throw InputError(fmt::format("{} takes none of {} cases that were drawn; of the last, {}",
                               op_->Spec().name, kAttempts, complaint));
}

}  // namespace opcert
