#include "suites/runner/large/projection.h"

#include <cmath>
#include <numeric>
#include <random>

#include "reference/primitives/movement/view.h"
#include "reference/primitives/products/product.h"
#include "reference/primitives/source.h"
#include "reference/program/region.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

constexpr int64_t kMostPrice = int64_t{1} << 38;
// Of the sums that are kept, and of folded weights.
constexpr int64_t kMostSums = 1 << 22;
// Short cells hide less in the rounding of their other elements, and cost more.
constexpr int64_t kShortestCell = 16;
constexpr int64_t kMostCellsInLine = 128;

int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

std::vector<double> ValuesOf(const Value& value, const Box& box, const Inputs& inputs) {
  if (WasInterrupted()) throw Interrupted();
  const Program program({RegionOf(value, box)});
  const Evaluation<double> evaluation(program, inputs);
  return {evaluation.Output(0).begin(), evaluation.Output(0).end()};
}

// The product whose elements `result` has, if no reshape moves its channels.
const ProductNode* ProductBehind(const Value& result) {
  const Value* at = &result;
  while ((*at)->IsIdentity()) at = (*at)->operands.data();
  const auto* product = dynamic_cast<const ProductNode*>(at->get());
  if (!product || !product->WeightChannelAxis()) return nullptr;
  const auto trailing = std::span(product->shape).subspan(product->ChannelAxis());
  const bool kept = trailing.size() <= result.shape().size() &&
                    std::ranges::equal(trailing, std::span(result.shape()).last(trailing.size()));
  return kept ? product : nullptr;
}

}  // namespace

Projection::Projection(size_t axis, int64_t cell, uint64_t seed) : axis_(axis), signs_(cell) {
  std::mt19937_64 random(seed);
  for (double& sign : signs_) sign = random() % 2 ? 1 : -1;
}

Shape Projection::Folded(Shape shape, size_t axis) const {
  shape[axis] = CeilDivide(shape[axis], std::ssize(signs_));
  return shape;
}

template <class Visit>
void Projection::Fold(const Shape& shape, size_t axis, int64_t first,
                      std::span<const double> values, Visit visit) const {
  const Lines lines(shape, axis);
  const int64_t length = std::ssize(signs_);
  const int64_t cells = CeilDivide(lines.length, length);
  for (int64_t i = 0; i < std::ssize(values);) {
    const int64_t inner = (first + i) % lines.step;
    const int64_t place = (first + i) / lines.step % lines.length;
    const int64_t outer = (first + i) / lines.step / lines.length;
    const int64_t cell = (outer * cells + place / length) * lines.step + inner;
    const double* signs = &signs_[place % length];
    const bool along = lines.step == 1;
    const int64_t run = std::min(
        std::ssize(values) - i,
        along ? std::min(length - place % length, lines.length - place) : lines.step - inner);
    if (along) {
      for (int64_t k = 0; k < run; ++k) visit(cell, signs[k] * values[i + k]);
    } else {
      for (int64_t k = 0; k < run; ++k) visit(cell + k, *signs * values[i + k]);
    }
    i += run;
  }
}

// Each task takes whole cells, so that no sum depends on the order of the threads.
Value Projection::FoldedOperand(const Value& operand, size_t axis, const Inputs& inputs,
                                int64_t threads) const {
  const Shape& shape = operand.shape();
  const Shape folded = Folded(shape, axis);
  const int64_t length = std::ssize(signs_);
  const auto cell_box = [&](int64_t cell) {
    return Box::Whole(shape).Along(axis, cell * length,
                                   std::min(length, shape[axis] - cell * length));
  };
  std::vector<double> sums(ElementCount(folded));
  const Shape strides = DenseStrides(folded);
  ParallelFor(threads, folded[axis], [&](int64_t cell) {
    const Tiling parts(operand, cell_box(cell));
    for (int64_t part = 0; part < parts.Count(); ++part) {
      const Box box = parts[part];
      const std::vector<double> values = ValuesOf(operand, box, inputs);
      Shape corner = box.start;
      Shape to = strides;
      Shape along(shape.size());
      corner[axis] = cell;
      to[axis] = 0;
      along[axis] = 1;
      double* const first = &sums[OffsetOf(corner, strides)];
      const double* const signs = &signs_[box.start[axis] % length];
      Walk<2>(box.shape, {to, along},
              [&](int64_t i, const auto& at) { first[at[0]] += signs[at[1]] * values[i]; });
    }
  });
  return Constant(folded, std::move(sums));
}

std::optional<Projection> Projection::ThroughWeights(const Value& result, const Inputs& inputs,
                                                     uint64_t seed, int64_t threads) {
  const ProductNode* product = ProductBehind(result);
  if (!product) return std::nullopt;
  const size_t own_axis = product->ChannelAxis();
  const int64_t channels = product->shape[own_axis];
  Outputs operands = product->operands;
  const int64_t largest = std::max(ElementCount(operands[1].shape()), ElementCount(result.shape()));
  const int64_t cells = std::min(
      {kMostCellsInLine, CeilDivide(channels, kShortestCell), kMostSums / (largest / channels),
       kMostPrice / 8 / std::max<int64_t>(1, product->Work() / channels)});
  if (cells == 0 || CostOf(operands).price > kMostPrice) return std::nullopt;
  const size_t axis = own_axis + result.shape().size() - product->shape.size();
  Projection projection(axis, CeilDivide(channels, cells), seed);
  operands[1] =
      projection.FoldedOperand(operands[1], *product->WeightChannelAxis(), inputs, threads);
  if (operands.size() > 2) operands[2] = projection.FoldedOperand(operands[2], 0, inputs, threads);
  const Value sums = Reshape(product->Of(operands), projection.Folded(result.shape(), axis));
  const Tiling blocks(sums);
  const int64_t length = std::ssize(projection.signs_);
  projection.blocks_.resize(blocks.Count());
  ParallelFor(threads, blocks.Count(), [&](int64_t block) {
    const Box box = blocks[block];
    const int64_t first = box.start[axis] * length;
    projection.blocks_[block] = {
        box.Along(axis, first, std::min(box.shape[axis] * length, channels - first)),
        ValuesOf(sums, box, inputs)};
  });
  return projection;
}

std::optional<Projection> Projection::Of(const Value& result, const Tiling& blocks,
                                         const Inputs& inputs, uint64_t seed, int64_t threads) {
  if (auto through = ThroughWeights(result, inputs, seed, threads)) return through;
  if (blocks.TotalPrice() > kMostPrice) return std::nullopt;
  const Shape& tile = blocks.Tile();
  const size_t axis = std::ranges::max_element(tile) - tile.begin();
  const int64_t cell = std::max(kShortestCell, 4 * ElementCount(result.shape()) / kMostSums);
  Projection projection(axis, std::min(cell, tile[axis]), seed);
  projection.blocks_.resize(blocks.Count());
  ParallelFor(threads, blocks.Count(), [&](int64_t index) {
    Block& block = projection.blocks_[index];
    block.box = blocks[index];
    block.sums.resize(ElementCount(projection.Folded(block.box.shape, axis)));
    projection.Fold(block.box.shape, axis, 0, ValuesOf(result, block.box, inputs),
                    [&](int64_t at, double term) { block.sums[at] += term; });
  });
  return projection;
}

std::vector<Suspect> Projection::SuspectsIn(const Block& block, const StoredOutput& output,
                                            int64_t count) const {
  struct Sum {
    double terms = 0;
    double squares = 0;
  };
  std::vector<Sum> sums(block.sums.size());
  output.ForEachPart(block.box, [&](int64_t first, std::span<const double> values) {
    Fold(block.box.shape, axis_, first, values, [at = sums.data()](int64_t cell, double term) {
      at[cell].terms += term;
      at[cell].squares += term * term;
    });
  });
  // A cell whose elements all lie near zero by chance is no measure of its error.
  double least = 0;
  for (const double right : block.sums) {
    if (std::isfinite(right)) least += 0.01 * std::abs(right) / static_cast<double>(sums.size());
  }
  std::vector<double> weights(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    const double right = block.sums[i];
    if (!std::isfinite(right) || sums[i].terms == right) continue;
    const double size = std::max({std::sqrt(sums[i].squares), std::abs(right), least});
    weights[i] = std::isfinite(sums[i].terms) ? std::abs(sums[i].terms - right) / size : kInfinity;
  }
  Shape order(sums.size());
  std::iota(order.begin(), order.end(), 0);
  const auto kept = order.begin() + std::min(count, std::ssize(order));
  std::partial_sort(order.begin(), kept, order.end(),
                    [&](int64_t a, int64_t b) { return weights[a] > weights[b]; });
  std::vector<Suspect> suspects;
  const int64_t length = std::ssize(signs_);
  for (auto at = order.begin(); at != kept && weights[*at] > 0; ++at) {
    Box cell = Box::Element(Folded(block.box.shape, axis_), *at);
    cell.start[axis_] *= length;
    cell.shape[axis_] = std::min(length, block.box.shape[axis_] - cell.start[axis_]);
    for (size_t axis = 0; axis < cell.start.size(); ++axis)
      cell.start[axis] += block.box.start[axis];
    suspects.push_back({weights[*at], std::move(cell)});
  }
  return suspects;
}

std::vector<Suspect> Projection::Suspects(const StoredOutput& output, int64_t count,
                                          int64_t threads) const {
  // In shares, each of which keeps its own heaviest, so that the threads' order does not matter.
  constexpr int64_t kShares = 64;
  std::vector<std::vector<Suspect>> shares(kShares);
  ParallelFor(threads, kShares, [&](int64_t share) {
    for (size_t block = share; block < blocks_.size(); block += kShares) {
      if (WasInterrupted()) throw Interrupted();
      std::ranges::move(SuspectsIn(blocks_[block], output, count),
                        std::back_inserter(shares[share]));
      KeepHeaviest(shares[share], count);
    }
  });
  std::vector<Suspect> suspects;
  for (std::vector<Suspect>& share : shares) std::ranges::move(share, std::back_inserter(suspects));
  KeepHeaviest(suspects, count);
  return suspects;
}

}  // namespace opcert
