#include <algorithm>
#include <cmath>

#include "suites/emulation/step.h"

namespace opcert::emulation {
namespace {

size_t Wrapped(double index, size_t length) {
  return static_cast<size_t>(index < 0 ? index + static_cast<double>(length) : index);
}

// make(call, axis, coordinates) gives one line of the result.
Kernel ByLines(Numbers (*make)(const Call&, size_t, const Sizes&)) {
  return [make](const Call& call) {
    const bool named = call.step.numbers.contains("axis");
    const size_t axis = named ? call.step.Int("axis") : call.result.shape.size() - 1;
    call.result.SetLines(axis, [&](const Sizes& at) { return make(call, axis, at); });
  };
}

void View(const Call& call) {
  const Sizes strides = call.step.Ints("strides");
  const int64_t offset = call.step.Int("offset");
  ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
    call.result.values[i] =
        call[0].values[std::inner_product(at.begin(), at.end(), strides.begin(), offset)];
  });
}

Numbers Concat(const Call& call, size_t axis, const Sizes& at) {
  Numbers line;
  for (const Array* part : call.operands) {
    std::ranges::copy(part->Line(axis, at), std::back_inserter(line));
  }
  return line;
}

Numbers Remap(const Call& call, size_t axis, const Sizes& at) {
  const Numbers from = call[0].Line(axis, at);
  const double fill = static_cast<float>(call.step.numbers.at("fill")[0]);
  Numbers line = call.step.numbers.at("positions");
  for (double& position : line)
    position = position < 0 ? fill : from[static_cast<size_t>(position)];
  return line;
}

Numbers Gather(const Call& call, size_t axis, const Sizes& at) {
  const Numbers from = call[0].Line(axis, at);
  Numbers line = call[1].Line(axis, at);
  for (double& index : line) index = from[Wrapped(index, from.size())];
  return line;
}

// For each position of a line, its own element and then the updates that it gets.
std::vector<Numbers> Arrivals(const Call& call, size_t axis, Sizes at) {
  std::vector<Numbers> arrivals;
  for (const double value : call[0].Line(axis, at)) arrivals.push_back({value});
  for (at[axis] = 0; at[axis] < call[2].shape[axis]; ++at[axis]) {
    arrivals[Wrapped(call[1][at], arrivals.size())].push_back(call[2][at]);
  }
  return arrivals;
}

Numbers Scatter(const Call& call, size_t axis, const Sizes& at) {
  Numbers line;
  for (const Numbers& all : Arrivals(call, axis, at)) {
    line.push_back(call.machine.style.prefers_later || all.size() == 1 ? all.back() : all[1]);
  }
  return line;
}

Numbers ScatterAdd(const Call& call, size_t axis, const Sizes& at) {
  Numbers line;
  for (const Numbers& all : Arrivals(call, axis, at)) {
    line.push_back(all.size() == 1 ? all[0] : call.machine.Sum(all));
  }
  return line;
}

// The positions of a line, best first.
Numbers Ranking(const Numbers& from, bool later_first, bool largest = true) {
  Numbers order(from.size());
  std::iota(order.begin(), order.end(), 0);
  if (later_first) std::ranges::reverse(order);
  std::ranges::stable_sort(order, [&](double i, double j) {
    const double a = from[static_cast<size_t>(largest ? i : j)];
    const double b = from[static_cast<size_t>(largest ? j : i)];
    return !std::isnan(b) && !(a <= b);
  });
  return order;
}

Numbers TopIndices(const Call& call, size_t axis, const Sizes& at) {
  const bool later = call.machine.style.prefers_later;
  Numbers order = Ranking(call[0].Line(axis, at), later && call.step.Int("stable") == 0,
                          call.step.Int("largest") != 0);
  order.resize(call.step.Int("k"));
  if (later && call.step.Int("sorted") == 0) std::ranges::sort(order);
  return order;
}

Numbers TopInGroups(const Call& call, size_t axis, const Sizes& at) {
  const bool later = call.machine.style.prefers_later;
  Numbers groups = Ranking(call[1].Line(axis, at), later);
  groups.resize(call.step.Int("kept"));
  const int64_t size = call[0].shape[axis] / call[1].shape[axis];
  Numbers order = Ranking(call[0].Line(axis, at), later);
  std::erase_if(order, [&](double i) {
    return std::ranges::count(groups, std::floor(i / static_cast<double>(size))) == 0;
  });
  order.resize(call.step.Int("k"));
  return order;
}

Numbers RunningSums(const Call& call, Numbers terms) {
  call.machine.Scan(terms, [](double a, double b) { return a + b; });
  return terms;
}

Numbers Nucleus(const Call& call, size_t axis, const Sizes& at) {
  const Numbers from = call[0].Line(axis, at);
  const Numbers order = Ranking(from, call.machine.style.prefers_later);
  Numbers sorted = order;
  for (double& element : sorted) element = from[static_cast<size_t>(element)];
  const Numbers sums = RunningSums(call, sorted);
  Numbers kept(from.size());
  for (size_t place = 0; place < kept.size(); ++place) {
    kept[static_cast<size_t>(order[place])] = 1;
    if (sums[place] >= call[1][at]) break;
  }
  return kept;
}

Numbers Sample(const Call& call, size_t axis, const Sizes& at) {
  const Numbers weights = call[0].Line(axis, at);
  const Numbers sums = RunningSums(call, weights);
  Numbers line = call[1].Line(axis, at);
  for (double& draw : line) {
    const double target = call.machine(draw * sums.back());
    draw = 0;
    for (size_t i = 0; i < sums.size(); ++i) {
      if (weights[i] == 0) continue;
      draw = static_cast<double>(i);
      if (sums[i] > target) break;
    }
  }
  return line;
}

void Pages(const Call& call) {
  const int64_t slots = call[2].shape[1];
  ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
    if (static_cast<double>(at[2]) >= call[1].values[at[0]]) return;
    const auto page = static_cast<int64_t>(call[0][{at[0], at[2] / slots}]);
    call.result.values[i] = call[2][{page, at[2] % slots, at[1], at[3]}];
  });
}

void MatMulById(const Call& call) {
  ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
    const auto id =
        static_cast<int64_t>(Wrapped(call[1][Sizes(at.begin(), at.end() - 1)], call[2].shape[0]));
    call.result.values[i] =
        call.machine.Dot(call[0].Line(at.size() - 1, at), call[2].Line(2, {id, at.back(), 0}));
  });
}

}  // namespace

Kernels IndexingKernels() {
  return {
      {"indices", [](const Call& call) { call.result.values = call.step.numbers.at("values"); }},
      {"view", View},
      {"pages", Pages},
      {"concat", ByLines(Concat)},
      {"remap", ByLines(Remap)},
      {"gather", ByLines(Gather)},
      {"scatter", ByLines(Scatter)},
      {"scatter_add", ByLines(ScatterAdd)},
      {"top_indices", ByLines(TopIndices)},
      {"top_values", ByLines(Gather)},
      {"top_in_groups", ByLines(TopInGroups)},
      {"nucleus", ByLines(Nucleus)},
      {"sample", ByLines(Sample)},
      {"matmul_by_id", MatMulById},
  };
}

}  // namespace opcert::emulation
