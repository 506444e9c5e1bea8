// The steps that data patterns are written in. On a tensor in memory each runs at once. On a large
// one it is kept, and runs on whatever part is asked for, so it must capture by value.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "generators/data/random.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// Zeros, which are not held unless `in_memory`.
Tensor BlankTensor(const TensorSpec& spec, bool in_memory);

// make(first, elements) sets the elements from `first` on.
template <class Make>
void FillParts(Tensor& tensor, Make make) {
  if (tensor.InMemory()) return make(0, std::span(tensor.values));
  tensor.source = std::move(make);
}

// The same, where the elements hold what earlier steps left.
template <class Change>
void EditParts(Tensor& tensor, Change change) {  // NOLINT(performance-unnecessary-value-param)
  if (tensor.InMemory()) return change(0, std::span(tensor.values));
  tensor.source = [earlier = std::move(tensor.source), change](int64_t first,
                                                               std::span<double> part) {
    earlier(first, part);
    change(first, part);
  };
}

// Each element becomes change(its value, its index).
template <class Change>
void Edit(Tensor& tensor, Change change) {  // NOLINT(performance-unnecessary-value-param)
  EditParts(tensor, [change](int64_t index, std::span<double> part) {
    for (double& value : part) value = change(value, index++);
  });
}

// Each element becomes change(its value, its row, its position in that).
template <class Change>
void EditRows(Tensor& tensor, const RowView& rows, Change change) {
  EditParts(tensor, [rows, change](int64_t first, std::span<double> part) {
    rows.ForEach(first, std::ssize(part), [&](int64_t i, int64_t row, int64_t position) {
      part[i] = change(part[i], row, position);
    });
  });
}

void FillConstant(Tensor& tensor, double value);
// The rows along the last axis.
RowView LastAxis(const TensorSpec& spec);
// Any one element.
double ElementOf(const Tensor& tensor, int64_t index);

// Each element is make(random), which must always take the same number of draws.
template <class Make>
void FillWith(Tensor& tensor, Random& random, Make make) {
  Random probe = random;
  make(probe);
  const int64_t draws = probe.Drawn() - random.Drawn();
  FillParts(tensor, [start = random, draws, make](int64_t first, std::span<double> part) {
    Random own = start.After(first * draws);
    for (double& value : part) value = make(own);
  });
  random = random.After(ElementCount(tensor.shape) * draws);
}

// For runs that take any number of draws, or depend on those before: make(random, elements) is
// called for each run of `length` in turn, and may keep state. A large tensor is made once in
// advance, to note where the stream and that state stand along the way.
template <class Make>
void FillInOrder(Tensor& tensor, Random& random, int64_t length, Make make) {
  const int64_t count = ElementCount(tensor.shape);
  const auto run = [length](Random& from, Make& with, std::span<double> part) {
    for (int64_t at = 0; at < std::ssize(part); at += length) {
      with(from, part.subspan(at, std::min(length, std::ssize(part) - at)));
    }
  };
  if (tensor.InMemory()) return run(random, make, tensor.values);
  constexpr int64_t kMostMarks = 1 << 17;
  const int64_t stretch = (std::max<int64_t>(256, count / kMostMarks) / length + 1) * length;
  const auto marks = std::make_shared<std::vector<std::pair<Random, Make>>>();
  std::vector<double> unused;
  for (int64_t at = 0; at < count; at += stretch) {
    marks->emplace_back(random, make);
    unused.resize(std::min(stretch, count - at));
    run(random, make, unused);
  }
  tensor.source = [=](int64_t first, std::span<double> part) {
    auto [from, with] = (*marks)[first / stretch];
    const int64_t start = first / stretch * stretch;
    const int64_t end = (first + std::ssize(part) + length - 1) / length * length;
    std::vector<double> made(std::min(end, count) - start);
    run(from, with, made);
    std::copy_n(made.begin() + (first - start), part.size(), part.begin());
  };
}

// A change to one element.
struct Planting {
  int64_t index;
  double value;
  bool adds = false;  // To what is there.
};

// Those of one element apply in their order.
void Plant(Tensor& tensor, std::vector<Planting> plantings);

}  // namespace opcert
