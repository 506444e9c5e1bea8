// The order of a line's elements, and softmax, for the kernels that select.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace opcert::library {

// The positions of the elements, best first, and the earlier of equal ones first. A NaN is greatest.
template <class T>
std::vector<int64_t> Ranking(const std::vector<T>& line, bool largest = true) {
  std::vector<int64_t> order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t i, int64_t j) {
    const T a = line[largest ? i : j];
    const T b = line[largest ? j : i];
    return !std::isnan(b) && !(a <= b);
  });
  return order;
}

inline void ToProbabilities(std::vector<float>& line) {
  const float most = std::ranges::max(line);
  float sum = 0;
  for (float& element : line) sum += element = std::exp(element - most);
  for (float& element : line) element /= sum;
}

}  // namespace opcert::library
