// The microkernels of the ops that stream through memory. They work on f32 or s64 in the cache:
// tile.h brings every other type there and back.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "kernels/common/requests.h"

namespace opcert::kernels::cpu::stream {

// An array that the values of an enumeration index, up to kLast.
template <auto kLast, class T>
struct Table {
  T& operator[](decltype(kLast) key) { return entries[static_cast<size_t>(key)]; }
  const T& operator[](decltype(kLast) key) const { return entries[static_cast<size_t>(key)]; }

  std::array<T, static_cast<size_t>(kLast) + 1> entries{};
};

// Rows that are `pitch` apart, and have room for whole vectors.
struct Grid {
  int64_t rows, columns, pitch;
};

// kSquares sums (x - pivot)^2, and kExponentials e^(x - pivot) where x <= pivot.
enum class Fold : uint8_t { kSum, kProduct, kMax, kMin, kSquares, kExponentials };

// What a fold accumulates in.
template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

// Arrays of T have room for whole vectors, unless a count is said to be exact. y may be an input.
template <class T>
struct Loops {
  // Pass `a` for an operand that the function lacks. A comparison gives 1 or 0.
  using Map = void (*)(const T* a, const T* b, const T* c, int64_t count, T* y);
  Table<Elementwise::Function::kClamp, Map> maps;

  // Merges each column into its total.
  using Folder = void (*)(const T* x, const Grid& grid, const T* pivots, Total<T>* totals);
  Table<Fold::kExponentials, Folder> folds;
  // For each column, the first or last row that is its pivot or NaN. `found` starts negative.
  void (*locate)(const T* x, const Grid& grid, const T* pivots, int64_t first_row, bool last,
                 int64_t* found);
  // How many elements come before the first that is not within [low, high]. The count is exact.
  int64_t (*skip)(const T* x, int64_t count, T low, T high);

  // Running sums, which start from the carries and update them.
  void (*scan_run)(const T* x, int64_t count, T* carry, T* y);
  void (*scan_columns)(const T* x, const Grid& grid, T* carries, T* y);

  // The count is exact. A 4-bit element has a byte to itself. Isa has the 16-bit floats.
  Table<Type::kE2m1, void (*)(const void* x, int64_t count, T* y)> loads;
  Table<Type::kE2m1, void (*)(const T* x, int64_t count, void* y)> stores;
};

// Heads of `size` features, of which the first pairs turn. Counts are exact, and y may be x.
struct Rotation {
  const float* x;
  float* y;
  int64_t heads, size, pairs;
  const float *cos, *sin;
  int64_t angle_step;  // From one head's cosines and sines to the next.
  bool interleaved;
};

struct AllLoops {
  template <class T>
  const Loops<T>& Of() const {
    if constexpr (std::is_integral_v<T>) {
      return integers;
    } else {
      return floats;
    }
  }

  int64_t lanes;  // Of f32.
  Loops<float> floats;
  Loops<int64_t> integers;
  // y = (x - pivot) * scale + shift, with the three given for each column.
  void (*rescale)(const float* x, const Grid& grid, const float* pivots, const float* scales,
                  const float* shifts, float* y);
  void (*rotate)(const Rotation& rotation);
};

// Of any target: SVE has up to 2048 bits.
inline constexpr int64_t kMostLanes = 64;

AllLoops LoadLoops(std::string_view target);

}  // namespace opcert::kernels::cpu::stream
