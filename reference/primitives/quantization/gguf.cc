#include "reference/primitives/quantization/gguf.h"

#include "reference/bounds/frame.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/quantization/dequantize.h"
#include "reference/program/region.h"
#include "reference/tensor/gguf_layout.h"

namespace opcert {
namespace {

enum class Field : uint8_t { kCodes, kScales, kMinimums };
constexpr std::array<const char*, 3> kPrimitives = {"gguf_codes", "gguf_scales", "gguf_minimums"};

// One field of each block: a code for each value, or a factor for each group of values.
class GgufFieldNode : public Primitive<GgufFieldNode> {
 public:
  GgufFieldNode(const Value& blocks, Field field)
      : layout_(GgufLayoutOf(blocks.type())),
        field_(field),
        bytes_(RowOf(blocks.type()).block_bytes),
        per_block_(RowOf(blocks.type()).block_values /
                   (field == Field::kCodes ? 1 : layout_.group_values)) {
    Check(blocks.rank() > 0 && blocks.size(-1) % bytes_ == 0,
          "rows of {} must be whole blocks of {} bytes", Name(blocks.type()), bytes_);
    operands = {blocks};
    shape = blocks.shape();
    shape.back() = shape.back() / bytes_ * per_block_;
    type = field == Field::kCodes ? ElementType::kS32 : ElementType::kF32;
  }

  Record Save() const override { return {kPrimitives[static_cast<size_t>(field_)]}; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    if constexpr (std::is_same_v<T, double>) {
      Read(in[0], out);
    } else {
      std::vector<double> bytes;
      for (const T& byte : in[0]) bytes.push_back(static_cast<double>(byte));
      std::vector<double> values(out.size());
      Read(bytes, values);
      std::ranges::copy(values, out.begin());
    }
  }

  // An f16 times a whole number of 8 bits is an f32. Bytes that are in doubt could mean anything.
  Errors Bound(Frame& frame) const override {
    if (frame.Received(operands[0]).AllExact()) return {};
    return EachError(ElementCount(shape), [](size_t) { return Error::Anything(); });
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const size_t last = shape.size() - 1;
    const int64_t first = box.start[last] / per_block_;
    const int64_t count = (box.start[last] + box.shape[last] - 1) / per_block_ + 1 - first;
    const Value blocks = slicer(operands[0], box.Along(last, first * bytes_, count * bytes_));
    const int64_t skipped = box.start[last] % per_block_;
    return Slice(Apply<GgufFieldNode>(blocks, field_), -1, skipped, skipped + box.shape[last]);
  }

 private:
  void Read(std::span<const double> bytes, std::span<double> out) const {
    for (int64_t index = 0; index < std::ssize(bytes) / bytes_; ++index) {
      const GgufBlock block = bytes.subspan(index * bytes_, bytes_);
      const std::span<double> own = out.subspan(index * per_block_, per_block_);
      if (field_ == Field::kCodes) {
        layout_.ReadCodes(block, own);
        continue;
      }
      for (int group = 0; group < per_block_; ++group) {
        own[group] =
            field_ == Field::kScales ? layout_.Scale(block, group) : layout_.Minimum(block, group);
      }
    }
  }

  const GgufLayout& layout_;
  Field field_;
  int64_t bytes_;
  int64_t per_block_;
};

template <Field kField>
Loader LoaderOf() {
  return {kPrimitives[static_cast<size_t>(kField)], 1, 1,
          [](const Record&, const Outputs& in) { return Apply<GgufFieldNode>(in[0], kField); }};
}

}  // namespace

Value DecodeGguf(const Value& blocks) {
  const GgufLayout& layout = GgufLayoutOf(blocks.type());
  const auto by_groups = [&](const Value& field, int64_t length) {
    Shape shape = field.shape();
    shape.back() /= length;
    shape.push_back(length);
    return Reshape(field, shape);
  };
  const auto factors = [&](Field field) {
    return by_groups(Apply<GgufFieldNode>(blocks, field), 1);
  };
  const Value codes = Apply<GgufFieldNode>(blocks, Field::kCodes);
  return Reshape(Dequantize(by_groups(codes, layout.group_values), factors(Field::kScales),
                            static_cast<double>(layout.zero_point),
                            layout.minimum_at ? factors(Field::kMinimums) : Value()),
                 codes.shape());
}

bool IsGgufField(const Value& value) {
  if (IsView(value)) return IsGgufField(value->operands[0]);
  return dynamic_cast<const GgufFieldNode*>(value.get());
}

std::vector<Loader> GgufLoaders() {
  return {LoaderOf<Field::kCodes>(), LoaderOf<Field::kScales>(), LoaderOf<Field::kMinimums>()};
}

}  // namespace opcert
