#include "reference/ops/built_in.h"

#include <algorithm>
#include <iterator>

namespace opcert {

std::vector<OpSpec> operator+(std::vector<OpSpec> first, std::vector<OpSpec> second) {
  std::ranges::move(second, std::back_inserter(first));
  return first;
}

}  // namespace opcert
