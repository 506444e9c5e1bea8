// Features: the coarse properties of a case that the schedule crosses and coverage reports count.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace opcert {

// A case has at most one level in each dimension. Both views are of text that lives for ever.
struct Feature {
  std::string_view dimension;
  std::string_view level;

  auto operator<=>(const Feature&) const = default;
};

using Features = std::vector<Feature>;

constexpr std::string_view YesNo(bool value) { return value ? "yes" : "no"; }

constexpr std::string_view CountLevel(int64_t n) {
  return n <= 0 ? "0" : n == 1 ? "1" : n == 2 ? "2" : n == 3 ? "3" : "4+";
}

constexpr std::string_view SizeLevel(int64_t n) {
  if (n <= 1) return "1";
  if (n <= 4) return "2-4";
  if (n <= 16) return "5-16";
  if (n <= 64) return "17-64";
  return n <= 512 ? "65-512" : "513+";
}

// What a vector loop has left over.
constexpr std::string_view TailLevel(int64_t n) {
  if (n % 8 == 0) return "8k";
  return n % 4 == 0 ? "8k+4" : n % 4 == 1 ? "4k+1" : n % 4 == 2 ? "4k+2" : "4k+3";
}

}  // namespace opcert
