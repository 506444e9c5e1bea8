#include "reference/tensor/layout.h"

#include <cstring>
#include <type_traits>

#include "reference/tensor/encoding.h"

namespace opcert {
namespace {

static_assert(std::endian::native == std::endian::little);

// Calls visit(logical index, stored index) for every element.
template <class Visit>
void ForEachElement(const TensorSpec& spec, Visit visit) {
  if (spec.layout == Layout::kNchw) {
    const int64_t count = ElementCount(spec.shape);
    for (int64_t i = 0; i < count; ++i) visit(i, i);
    return;
  }
  const Shape strides = Strides(spec);
  const int64_t pixels = ElementCount(std::span(spec.shape).subspan(2));
  const bool blocked = spec.layout == Layout::kNc4hw4;
  const int64_t step = blocked ? 4 : spec.shape[1];
  int64_t logical = 0;
  for (int64_t n = 0; n < spec.shape[0]; ++n) {
    for (int64_t c = 0; c < spec.shape[1]; ++c) {
      const int64_t start = n * strides[0] + (blocked ? c / 4 * strides[1] + c % 4 : c);
      for (int64_t pixel = 0; pixel < pixels; ++pixel) visit(logical++, start + pixel * step);
    }
  }
}

template <ElementType kType>
using Constant = std::integral_constant<ElementType, kType>;

template <int kBits>
using WordOf =
    std::conditional_t<kBits == 32, uint32_t, std::conditional_t<kBits == 16, uint16_t, uint8_t>>;

// Calls visit(type, word) with the type as a constant, and a word of its size. Not for 4-bit types.
template <size_t kRow = 0, class Visit>
void WithWord(ElementType type, Visit visit) {
  if constexpr (kRow < kTypeTable.size()) {
    constexpr TypeRow kCandidate = kTypeTable[kRow];
    if constexpr (kCandidate.bits >= 8) {
      static_assert(8 * sizeof(WordOf<kCandidate.bits>) == kCandidate.bits);
      if (type == kCandidate.type)
        return visit(Constant<kCandidate.type>(), WordOf<kCandidate.bits>{});
    }
    WithWord<kRow + 1>(type, visit);
  }
}

}  // namespace

Layout ParseLayout(std::string_view name) {
  return name == "nhwc" ? Layout::kNhwc : name == "nc4hw4" ? Layout::kNc4hw4 : Layout::kNchw;
}

Shape StoredShape(const TensorSpec& spec) {
  Shape shape = spec.shape;
  if (spec.layout == Layout::kNhwc) {
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  } else if (spec.layout == Layout::kNc4hw4) {
    shape[1] = (shape[1] + 3) / 4;
    shape.push_back(4);
  }
  return shape;
}

int64_t StoredBytes(const TensorSpec& spec) {
  return (ElementCount(StoredShape(spec)) * Bits(spec.type) + 7) / 8;
}

Shape Strides(const TensorSpec& spec) {
  const Shape stored = StoredShape(spec);
  Shape strides(stored.size());
  for (size_t axis = 0; axis < stored.size(); ++axis) {
    strides[axis] = ElementCount(std::span(stored).subspan(axis + 1));
  }
  if (spec.layout == Layout::kNhwc) {
    std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  }
  strides.resize(spec.shape.size());
  return strides;
}

std::vector<double> ToStoredOrder(const TensorSpec& spec, std::span<const double> logical) {
  std::vector<double> stored(ElementCount(StoredShape(spec)));
  ForEachElement(spec, [&](int64_t from, int64_t to) { stored[to] = logical[from]; });
  return stored;
}

std::vector<double> ToLogicalOrder(const TensorSpec& spec, std::span<const double> stored) {
  std::vector<double> logical(ElementCount(spec.shape));
  ForEachElement(spec, [&](int64_t to, int64_t from) { logical[to] = stored[from]; });
  return logical;
}

std::string Pack(const Tensor& tensor) {
  std::string packed(StoredBytes(tensor), '\0');
  char* const bytes = packed.data();
  const double* const values = tensor.values.data();
  if (const Encoding encoding = tensor.type; encoding.bits == 4) {
    ForEachElement(tensor, [&](int64_t logical, int64_t stored) {
      const uint32_t nibble = (Encode(encoding, values[logical]) & 15) << (stored % 2 * 4);
      bytes[stored / 2] = static_cast<char>(bytes[stored / 2] | nibble);
    });
    return packed;
  }
  WithWord(tensor.type, [&]<class Word>(auto type, Word /*size*/) {
    ForEachElement(tensor, [=](int64_t logical, int64_t stored) {
      constexpr Encoding kEncoding = decltype(type)::value;
      const auto word = static_cast<Word>(Encode(kEncoding, values[logical]));
      std::memcpy(bytes + stored * sizeof word, &word, sizeof word);
    });
  });
  return packed;
}

std::vector<double> Unpack(const TensorSpec& spec, std::string_view bytes) {
  std::vector<double> values(ElementCount(spec.shape));
  if (const Encoding encoding = spec.type; encoding.bits == 4) {
    ForEachElement(spec, [&](int64_t logical, int64_t stored) {
      values[logical] = Decode(encoding, bytes[stored / 2] >> (stored % 2 * 4) & 15);
    });
    return values;
  }
  WithWord(spec.type, [&](auto type, auto word) {
    ForEachElement(spec, [&](int64_t logical, int64_t stored) {
      std::memcpy(&word, &bytes[stored * sizeof word], sizeof word);
      constexpr Encoding kEncoding = decltype(type)::value;
      values[logical] = Decode(kEncoding, word);
    });
  });
  return values;
}

}  // namespace opcert
