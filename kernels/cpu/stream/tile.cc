#include "kernels/cpu/stream/tile.h"

#include <cstdlib>
#include <cstring>

namespace opcert::kernels::cpu::stream {
namespace {

template <class T>
constexpr Type kWorkingType = std::is_integral_v<T> ? Type::kS64 : Type::kF32;

// Shorter rows are not worth a call each.
constexpr int64_t kLongRow = 16;

// A patch's elements in their stored type, but with a byte for each of 4 bits.
struct Staging {
  alignas(64) std::byte bytes[kTileSize * sizeof(int64_t)];
};

bool IsDense(const Patch& patch, int64_t pitch) {
  return patch.column_stride == 1 && pitch == patch.columns &&
         (patch.rows == 1 || patch.row_stride == pitch);
}

// Calls body(the element in the tensor, its place in the tile), along the shorter stride first.
template <class Body>
void ForEachElement(const Patch& patch, int64_t pitch, Body body) {
  struct Side {
    int64_t count, stride, step;
  };
  Side outer = {patch.rows, patch.row_stride, pitch};
  Side inner = {patch.columns, patch.column_stride, 1};
  const bool nearer = outer.count >= 4 && std::abs(outer.stride) < std::abs(inner.stride);
  if (nearer || (inner.count < 4 && outer.count > inner.count)) std::swap(outer, inner);
  for (int64_t i = 0, first = patch.first; i < outer.count; ++i, first += outer.stride) {
    for (int64_t j = 0; j < inner.count; ++j) {
      body(first + j * inner.stride, i * outer.step + j * inner.step);
    }
  }
}

template <bool kGathers, int64_t kBytes>
void MoveElements(std::byte* tensor, const Patch& patch, int64_t pitch, std::byte* tile) {
  ForEachElement(patch, pitch, [=](int64_t element, int64_t place) {
    if constexpr (kGathers) {
      std::memcpy(tile + place * kBytes, tensor + element * kBytes, kBytes);
    } else {
      std::memcpy(tensor + element * kBytes, tile + place * kBytes, kBytes);
    }
  });
}

template <bool kGathers>
void MoveNibbles(const Tensor& tensor, const Patch& patch, int64_t pitch, std::byte* tile) {
  auto* bytes = tensor.As<uint8_t>();
  const int sign = tensor.type == Type::kS4 ? 8 : 0;
  ForEachElement(patch, pitch, [=](int64_t element, int64_t place) {
    uint8_t& byte = bytes[element / 2];
    const int shift = element % 2 == 0 ? 0 : 4;
    if constexpr (kGathers) {
      tile[place] = static_cast<std::byte>(((byte >> shift & 15) ^ sign) - sign);
    } else {
      byte = (byte & ~(15 << shift)) | (std::to_integer<int>(tile[place]) & 15) << shift;
    }
  });
}

template <bool kGathers>
void Move(const Tensor& tensor, const Patch& patch, int64_t pitch, std::byte* tile) {
  auto* data = tensor.As<std::byte>();
  switch (ElementBits(tensor.type)) {
    case 4:
      return MoveNibbles<kGathers>(tensor, patch, pitch, tile);
    case 8:
      return MoveElements<kGathers, 1>(data, patch, pitch, tile);
    case 16:
      return MoveElements<kGathers, 2>(data, patch, pitch, tile);
    case 32:
      return MoveElements<kGathers, 4>(data, patch, pitch, tile);
    default:
      return MoveElements<kGathers, 8>(data, patch, pitch, tile);
  }
}

}  // namespace

template <class T>
void Load(const Engine& engine, Type type, const void* x, int64_t count, T* y) {
  if constexpr (std::is_same_v<T, float>) {
    if (type == Type::kF16 || type == Type::kBf16) {
      return engine.isa.widen[type == Type::kBf16](static_cast<const uint16_t*>(x), count, y);
    }
  }
  engine.loops.Of<T>().loads[type](x, count, y);
}

template <class T>
void Store(const Engine& engine, const T* x, int64_t count, Type type, void* y) {
  if constexpr (std::is_same_v<T, float>) {
    if (type == Type::kF16 || type == Type::kBf16) {
      return engine.isa.narrow[type == Type::kBf16](x, count, static_cast<uint16_t*>(y));
    }
  }
  engine.loops.Of<T>().stores[type](x, count, y);
}

template <class T>
T* Tile<T>::InPlace(const Patch& patch, int64_t pitch) const {
  const bool whole = (patch.rows * pitch & (engine_.loops.lanes - 1)) == 0;
  if (tensor_.type != kWorkingType<T> || !whole || !IsDense(patch, pitch)) return nullptr;
  return tensor_.As<T>() + patch.first;
}

template <class T>
const T* Tile<T>::Read(const Patch& patch, int64_t pitch) {
  if (const T* place = InPlace(patch, pitch)) return place;
  if (patch != held_) ReadInto(patch, pitch, buffer_);
  held_ = patch;
  return buffer_;
}

template <class T>
const T* Tile<T>::ReadRows(const Patch& patch, int64_t& pitch) {
  if (!InPlace({patch.first, 1, patch.columns, 0, patch.column_stride}, pitch)) {
    return Read(patch, pitch);
  }
  pitch = patch.row_stride;
  return tensor_.As<T>() + patch.first;
}

template <class T>
void Tile<T>::ReadInto(const Patch& patch, int64_t pitch, T* to) const {
  const Type type = tensor_.type;
  const int64_t count = patch.rows * pitch;
  const bool has_addresses = ElementBits(type) >= 8;
  const bool has_runs = patch.column_stride == 0 || patch.column_stride == 1;
  if (has_addresses && IsDense(patch, pitch)) {
    Load(engine_, type, Address(tensor_, patch.first), count, to);
  } else if (has_addresses && has_runs && patch.columns >= kLongRow) {
    const int64_t distinct = patch.column_stride == 0 ? 1 : patch.columns;
    for (int64_t row = 0; row < patch.rows; ++row) {
      T* place = to + row * pitch;
      Load(engine_, type, Address(tensor_, patch.first + row * patch.row_stride), distinct, place);
      std::fill(place + distinct, place + patch.columns, *place);
      std::fill(place + patch.columns, place + pitch, 0);
    }
  } else {
    Staging staging;
    std::byte* stored = type == kWorkingType<T> ? reinterpret_cast<std::byte*>(to) : staging.bytes;
    if (pitch > patch.columns) std::memset(stored, 0, count * DivideUp(ElementBits(type), 8));
    Move<true>(tensor_, patch, pitch, stored);
    if (type != kWorkingType<T>) Load(engine_, type, stored, count, to);
  }
  std::fill_n(to + count, -count & (engine_.loops.lanes - 1), 0);
}

template <class T>
void Tile<T>::Write(const T* from, const Patch& patch, int64_t pitch) const {
  if (from == InPlace(patch, pitch)) return;
  const Type type = tensor_.type;
  const bool has_addresses = ElementBits(type) >= 8;
  if (has_addresses && IsDense(patch, pitch)) {
    Store(engine_, from, patch.rows * pitch, type, Address(tensor_, patch.first));
  } else if (has_addresses && patch.column_stride == 1 && patch.columns >= kLongRow) {
    for (int64_t row = 0; row < patch.rows; ++row) {
      Store(engine_, from + row * pitch, patch.columns, type,
            Address(tensor_, patch.first + row * patch.row_stride));
    }
  } else {
    Staging staging;
    Store(engine_, from, patch.rows * pitch, type, staging.bytes);
    Move<false>(tensor_, patch, pitch, staging.bytes);
  }
}

template void Load(const Engine&, Type, const void*, int64_t, float*);
template void Load(const Engine&, Type, const void*, int64_t, int64_t*);
template void Store(const Engine&, const float*, int64_t, Type, void*);
template void Store(const Engine&, const int64_t*, int64_t, Type, void*);
template class Tile<float>;
template class Tile<int64_t>;

}  // namespace opcert::kernels::cpu::stream
