// Tells whether a part of a tensor has changed, where keeping a copy would take too much memory.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace opcert::worker {

// Each step can be undone, so a change within one word always shows. The lanes do not wait for
// each other's products, which is what makes it fast.
inline uint64_t Digest(std::string_view bytes) {
  const auto mix = [](uint64_t state, uint64_t word) {
    return std::rotl(state + word * 0xBF58476D1CE4E5B9, 29) * 0x9E3779B97F4A7C15;
  };
  std::array<uint64_t, 8> lanes = {};
  const auto add = [&](const char* block) {
#pragma GCC unroll 8
    for (size_t i = 0; i < lanes.size(); ++i) {
      uint64_t word;
      std::memcpy(&word, block + i * sizeof word, sizeof word);
      lanes[i] = mix(lanes[i], word);
    }
  };
  uint64_t digest = bytes.size();
  for (; bytes.size() >= sizeof lanes; bytes.remove_prefix(sizeof lanes)) add(bytes.data());
  std::array<char, sizeof lanes> tail = {};
  bytes.copy(tail.data(), tail.size());
  add(tail.data());
  for (const uint64_t lane : lanes) digest = mix(digest, lane);
  return digest;
}

}  // namespace opcert::worker
