// Brings parts of a tensor of any type and strides into the cache as f32 or s64, and back.
#pragma once

#include "kernels/cpu/kernel.h"

namespace opcert::kernels::cpu::stream {

constexpr bool IsInteger(Type type) { return !IsFloat(type) && type <= Type::kS64; }
// Whether f32 cannot hold the type's values.
constexpr bool NeedsIntegers(Type type) { return type == Type::kS32 || type == Type::kS64; }

// Where an element of 8 bits or more lies.
inline std::byte* Address(const Tensor& tensor, int64_t element) {
  return tensor.As<std::byte>() + element * (ElementBits(tensor.type) / 8);
}

// Neighbouring elements, by the count. T is float, or int64_t for an integer type. Store may read
// on to the end of a vector of x.
template <class T>
void Load(const Engine& engine, Type type, const void* x, int64_t count, T* y);
template <class T>
void Store(const Engine& engine, const T* x, int64_t count, Type type, void* y);

// A rectangle of a tensor, in elements from its data.
struct Patch {
  bool operator==(const Patch&) const = default;

  int64_t first = 0, rows = 0, columns = 0, row_stride = 0, column_stride = 1;
};

inline constexpr int64_t kTileSize = 2048;

// One thread's window on a tensor. In it a patch has rows that are `pitch` apart, and at most
// kTileSize elements, then zeros to the end of a vector. A patch that lies so already is not
// copied.
template <class T>
class Tile {
 public:
  // NOLINTNEXTLINE(*-member-init): what is read of the buffer is written first.
  Tile(const Engine& engine, const Tensor& tensor) : engine_(engine), tensor_(tensor) {}

  // The same patch twice in a row is loaded once.
  const T* Read(const Patch& patch, int64_t pitch);
  void ReadInto(const Patch& patch, int64_t pitch, T* to) const;
  // Like Read, but rows of whole vectors stay where they lie, and the pitch becomes their stride.
  const T* ReadRows(const Patch& patch, int64_t& pitch);
  // Null unless the patch lies in the tensor as it would in the tile.
  T* InPlace(const Patch& patch, int64_t pitch) const;

  // Where to compute what Write gets.
  T* Destination(const Patch& patch, int64_t pitch) {
    T* place = InPlace(patch, pitch);
    return place ? place : buffer_;
  }
  void Write(const T* from, const Patch& patch, int64_t pitch) const;

 private:
  const Engine& engine_;
  const Tensor& tensor_;
  Patch held_;
  alignas(64) T buffer_[kTileSize + kMostLanes];
};

}  // namespace opcert::kernels::cpu::stream
