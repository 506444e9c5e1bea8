#include "reference/tensor/layout.h"

#include <cstring>

#include "reference/dense/elements.h"
#include "reference/tensor/encoding.h"

namespace opcert {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kPart = 2048;

// Elements that follow each other in logical order, and lie `step` apart in memory.
struct Run {
  int64_t logical;
  int64_t stored;
  int64_t step;
  int64_t count;
};

// A tensor with channels inside its pixels, as slabs of pixels times lanes.
struct Interleaving {
  explicit Interleaving(const TensorSpec& spec)
      : channels(spec.shape[1]),
        pixels(ElementCount(std::span(spec.shape).subspan(2))),
        lanes(spec.layout == Layout::kNc4hw4 ? 4 : channels),
        slabs((channels + lanes - 1) / lanes) {}

  int64_t channels;
  int64_t pixels;
  int64_t lanes;
  int64_t slabs;  // Of one image.
};

template <class Visit>
void ForEachLogicalRun(const TensorSpec& spec, int64_t first, int64_t count, Visit visit) {
  if (spec.layout == Layout::kNchw) return visit(Run{first, first, 1, count});
  const Interleaving of(spec);
  int64_t image = first / of.pixels / of.channels;
  int64_t channel = first / of.pixels % of.channels;
  for (int64_t pixel = first % of.pixels, end = first + count; first < end; pixel = 0) {
    const int64_t slab = image * of.slabs + channel / of.lanes;
    const int64_t length = std::min(of.pixels - pixel, end - first);
    visit(Run{first, (slab * of.pixels + pixel) * of.lanes + channel % of.lanes, of.lanes, length});
    first += length;
    if (++channel == of.channels) channel = 0, ++image;
  }
}

// Padding lanes are left out.
template <class Visit>
void ForEachStoredRun(const TensorSpec& spec, int64_t first, int64_t count, Visit visit) {
  if (spec.layout == Layout::kNchw) return visit(Run{first, first, 1, count});
  const Interleaving of(spec);
  const int64_t size = of.pixels * of.lanes;
  for (int64_t slab = first / size; slab * size < first + count; ++slab) {
    const int64_t begin = std::max<int64_t>(first - slab * size, 0);
    const int64_t end = std::min(first + count - slab * size, size);
    for (int64_t at = begin; at < std::min(end, begin + of.lanes); ++at) {
      const int64_t channel = slab % of.slabs * of.lanes + at % of.lanes;
      if (channel >= of.channels) continue;
      visit(Run{(slab / of.slabs * of.channels + channel) * of.pixels + at / of.lanes,
                slab * size + at, of.lanes, (end - at + of.lanes - 1) / of.lanes});
    }
  }
}

// Calls visit(logical index, stored index) for every element.
template <class Visit>
void ForEachElement(const TensorSpec& spec, Visit visit) {
  ForEachLogicalRun(spec, 0, ElementCount(spec.shape), [&](const Run& run) {
    for (int64_t i = 0; i < run.count; ++i) visit(run.logical + i, run.stored + i * run.step);
  });
}

// The same runs, with their values at hand, and counted from the first stored element.
template <class Visit>
void ForEachRunOfValues(const Tensor& tensor, int64_t first, int64_t count, Visit visit) {
  std::vector<double> made(tensor.InMemory() ? 0 : kPart);
  ForEachStoredRun(tensor, first, count, [&](Run run) {
    run.stored -= first;
    if (tensor.InMemory()) return visit(run, &tensor.values[run.logical]);
    for (int64_t done = 0; done < run.count; done += kPart) {
      const int64_t length = std::min(kPart, run.count - done);
      tensor.Read(run.logical + done, std::span(made).first(length));
      visit(Run{0, run.stored + done * run.step, run.step, length}, made.data());
    }
  });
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

void PackPart(const Tensor& tensor, int64_t first_byte, std::span<char> out) {
  const Encoding encoding = tensor.type;
  const int64_t first = first_byte * 8 / encoding.bits;
  const int64_t count =
      std::min(std::ssize(out) * 8 / encoding.bits, ElementCount(StoredShape(tensor)) - first);
  char* const bytes = out.data();
  if (encoding.bits == 4 || tensor.layout == Layout::kNc4hw4) std::ranges::fill(out, 0);
  if (encoding.bits == 4) {
    return ForEachRunOfValues(tensor, first, count, [&](const Run& run, const double* values) {
      for (int64_t i = 0, at = run.stored; i < run.count; ++i, at += run.step) {
        const uint32_t nibble = (Encode(encoding, values[i]) & 15) << (at % 2 * 4);
        bytes[at / 2] = static_cast<char>(bytes[at / 2] | nibble);
      }
    });
  }
  WithWord(tensor.type, [&]<class Word>(auto type, Word /*size*/) {
    ForEachRunOfValues(tensor, first, count, [=](Run run, const double* values) {
      if (run.step == 1) {
        return EncodeAll(type, {values, values + run.count}, bytes + run.stored * sizeof(Word));
      }
      constexpr Encoding kEncoding = decltype(type)::value;
      for (int64_t i = 0; i < run.count; ++i) {
        const auto word = static_cast<Word>(Encode(kEncoding, values[i]));
        std::memcpy(bytes + (run.stored + i * run.step) * sizeof word, &word, sizeof word);
      }
    });
  });
}

std::string Pack(const Tensor& tensor) {
  std::string packed(StoredBytes(tensor), '\0');
  PackPart(tensor, 0, packed);
  return packed;
}

void UnpackPart(const TensorSpec& spec, std::string_view bytes, int64_t first,
                std::span<double> out) {
  const auto each = [&](auto read) {
    ForEachLogicalRun(spec, first, std::ssize(out), [&](Run run) {
      double* const values = &out[run.logical - first];
      for (int64_t i = 0; i < run.count; ++i) values[i] = read(run.stored + i * run.step);
    });
  };
  if (const Encoding encoding = spec.type; encoding.bits == 4) {
    return each([&](int64_t at) { return Decode(encoding, bytes[at / 2] >> (at % 2 * 4) & 15); });
  }
  if (spec.layout == Layout::kNchw) {
    return DecodeAll(spec.type, bytes.data() + first * (Bits(spec.type) / 8), out);
  }
  WithWord(spec.type, [&]<class Word>(auto type, Word /*size*/) {
    each([bytes](int64_t at) {
      Word word;
      std::memcpy(&word, &bytes[at * sizeof word], sizeof word);
      constexpr Encoding kEncoding = decltype(type)::value;
      return Decode(kEncoding, word);
    });
  });
}

std::vector<double> Unpack(const TensorSpec& spec, std::string_view bytes) {
  std::vector<double> values(ElementCount(spec.shape));
  UnpackPart(spec, bytes, 0, values);
  return values;
}

}  // namespace opcert
