// The order of a line's elements, and softmax, for the kernels that select.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace opcert::library {

// The positions of the elements, with the best `count` first and in order, and of equal ones the
// earlier. A NaN is greatest.
template <class T>
std::vector<int64_t> Ranking(const std::vector<T>& line, int64_t count, bool largest = true) {
  std::vector<int64_t> order(line.size());
  std::iota(order.begin(), order.end(), 0);
  const auto before = [&](int64_t i, int64_t j) {
    const T a = line[largest ? i : j];
    const T b = line[largest ? j : i];
    if (a == b || (std::isnan(a) && std::isnan(b))) return i < j;
    return a > b || std::isnan(a);
  };
  std::nth_element(order.begin(), order.begin() + count - 1, order.end(), before);
  std::sort(order.begin(), order.begin() + count, before);
  return order;
}

inline void ToProbabilities(std::vector<float>& line) {
  const float most = std::ranges::max(line);
  float sum = 0;
  for (float& element : line) sum += element = std::exp(element - most);
  for (float& element : line) element /= sum;
}

}  // namespace opcert::library
