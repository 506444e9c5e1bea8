#include "generators/views/places.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "generators/views/view_keys.h"
#include "reference/input_error.h"
#include "reference/program/box.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

constexpr int64_t kOffsetElements = 3;
constexpr int64_t kPaddedMultiple = 8;
constexpr int64_t kFarMultiple = 64;
// Each has pages of its own, and a process may have about 65,000 mappings.
constexpr int64_t kMostFarSlices = 8192;
constexpr int64_t kLongestSpan = int64_t{1} << 36;

// Whether memory should be spent on the gaps of a tensor that spans this many elements.
bool IsNear(int64_t span, int64_t count) { return span <= std::max(int64_t{1} << 24, 16 * count); }

// From the order of StoredShape.
Shape LogicalStrides(const TensorSpec& spec, Shape stored) {
  if (spec.layout == Layout::kNhwc) std::rotate(stored.begin() + 1, stored.end() - 1, stored.end());
  return stored;
}

// Dense strides, if memory held the axes as `reorder` leaves them.
template <class Reorder>
Shape ReorderedStrides(const Shape& shape, Reorder reorder) {
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  reorder(order);
  Shape strides(shape.size());
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) {
    strides[*axis] = stride;
  }
  return strides;
}

// The number of axes if there is none.
size_t FirstLongAxis(const Shape& shape) {
  return std::find_if(shape.begin(), shape.end(), [](int64_t size) { return size > 1; }) -
         shape.begin();
}

class Placer {
 public:
  Placer(const CaseKind& kind, const Params& params, const Signature& signature)
      : views_(kind.generator.views),
        signature_(signature),
        settings_(signature.inputs.size() + signature.outputs.size()) {
    for (const Key& key : ViewKeysOf(kind)) {
      if (params.IsDefault(key)) continue;
      const std::string_view name = std::string_view(key.name).substr(kView.size());
      const std::optional<size_t> index = IndexOf(name);
      if (!index)
        throw InputError(fmt::format("{} is set, but the case has no {}", key.name, name));
      settings_[*index] = params[key];
    }
  }

  std::vector<Place> Places() {
    places_.resize(settings_.size());
    Pack();
    for (at_ = 0; at_ < places_.size(); ++at_) {
      const auto* word = std::get_if<std::string>(&settings_[at_]);
      if (const auto* strides = std::get_if<Shape>(&settings_[at_])) {
        places_[at_] = Explicit(*strides);
      } else if (!word) {
        places_[at_].strides = Strides(Spec());
      } else if (const std::optional<ViewWord> named = FindViewWord(*word); !named) {
        places_[at_] = SameAs(*word);
      } else if (named != ViewWord::kPacked) {
        places_[at_] = Named(*named);
      }
      Place& place = places_[at_];
      place.view = place.view || place.offset != 0 || place.strides != Strides(Spec());
    }
    return places_;
  }

 private:
  const TensorSpec& Spec() const { return TensorAt(signature_, at_); }

  std::optional<size_t> IndexOf(std::string_view name) const {
    for (size_t i = 0; i < settings_.size(); ++i) {
      if (TensorAt(signature_, i).name == name) return i;
    }
    return std::nullopt;
  }

  template <class... Args>
  void Require(bool holds, const char* rule, const Args&... args) const {
    if (holds) return;
    const auto* strides = std::get_if<Shape>(&settings_[at_]);
    throw InputError(fmt::format(
        "{}{}={} {}", kView, Spec().name,
        strides ? fmt::to_string(fmt::join(*strides, ",")) : std::get<std::string>(settings_[at_]),
        fmt::vformat(rule, fmt::make_format_args(args...))));
  }

  Shape StridableShape(size_t least_rank) const {
    const TensorSpec& spec = Spec();
    Require(Bits(spec.type) >= 8, "needs whole bytes, but {} is {}", spec.name, Name(spec.type));
    Require(spec.layout != Layout::kNc4hw4, "needs a layout without blocks");
    Require(spec.shape.size() >= least_rank, "needs {} or more axes, but {} is {}", least_rank,
            spec.name, ShapeText(spec.shape));
    return StoredShape(spec);
  }

  Place Named(ViewWord word) const {
    Place place = InStoredOrder(word);
    place.strides = LogicalStrides(Spec(), place.strides);
    return place;
  }

  Place InStoredOrder(ViewWord word) const {
    using enum ViewWord;
    const size_t least_rank = word == kPermuted || word == kChannelsLast ? 3
                              : word == kPadded || word == kTransposed   ? 2
                                                                         : 1;
    Shape shape = StridableShape(least_rank);
    switch (word) {
      case kPadded:
        shape.back() = (shape.back() / kPaddedMultiple + 1) * kPaddedMultiple;
        return {DenseStrides(shape)};
      case kSliced:
        return Sliced(shape);
      case kStepped: {
        shape.push_back(2);
        Shape strides = DenseStrides(shape);
        strides.pop_back();
        return {strides};
      }
      case kPermuted:
        return {ReorderedStrides(shape, [](auto& a) { std::swap(a.end()[-3], a.end()[-2]); })};
      case kTransposed:
        return {ReorderedStrides(shape, [](auto& a) { std::swap(a.end()[-2], a.end()[-1]); })};
      case kChannelsLast:
        return {ReorderedStrides(
            shape, [](auto& a) { std::rotate(a.begin() + 1, a.begin() + 2, a.end()); })};
      case kFar31:
        return Far(shape, int64_t{1} << 31);
      case kFar32:
        return Far(shape, int64_t{1} << 32);
      case kBroadcast:
        Require(FirstLongAxis(shape) + 1 < shape.size(), "needs two or more rows");
        return Broadcast(shape, FirstLongAxis(shape));
      case kBroadcastLast:
        return Broadcast(shape, shape.size() - 1);
      default:
        return {DenseStrides(shape), kOffsetElements};
    }
  }

  // No two axes of it can be merged, and its rows keep no alignment.
  static Place Sliced(const Shape& shape) {
    Shape whole = shape;
    Shape start(shape.size(), 1);
    for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
      start[axis] = axis > 0 && shape[axis] > 1;
      whole[axis] += start[axis];
    }
    whole.back() += 3;
    return {DenseStrides(whole), OffsetOf(start, DenseStrides(whole))};
  }

  static Place Broadcast(Shape shape, size_t axis) {
    shape[axis] = 1;
    Shape strides = DenseStrides(shape);
    strides[axis] = 0;
    return {strides};
  }

  // With three slices or more the stride itself fits in 32 bits, and only its products overflow.
  Place Far(const Shape& shape, int64_t beyond) const {
    const size_t axis = FirstLongAxis(shape);
    Require(axis < shape.size(), "needs two or more elements");
    RequireFewSlices(shape[axis]);
    Shape strides = DenseStrides(shape);
    const int64_t least = std::max(beyond / (shape[axis] - 1), strides[axis]);
    strides[axis] = (least / kFarMultiple + 1) * kFarMultiple;
    return {.strides = strides, .far = true};
  }

  void RequireFewSlices(int64_t slices) const {
    Require(slices <= kMostFarSlices, "has {} slices that lie far apart, and may have {}", slices,
            kMostFarSlices);
  }

  Place Explicit(const Shape& strides) const {
    StridableShape(1);
    const Shape& shape = Spec().shape;
    Require(strides.size() == shape.size(), "needs one stride for each axis of {}",
            ShapeText(shape));
    std::vector<std::pair<int64_t, int64_t>> axes;  // Each stride and its size.
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1 && strides[axis] > 0) axes.emplace_back(strides[axis], shape[axis]);
    }
    std::sort(axes.begin(), axes.end());
    int64_t span = 1;
    int64_t slice = 1;
    for (const auto& [stride, size] : axes) {
      Require(stride >= span, "makes elements overlap, which only a stride of 0 may");
      Require(Product({stride, size}) <= kLongestSpan, "spans more than 2^36 elements");
      slice = span;
      span += (size - 1) * stride;
    }
    const int64_t count = ElementCount(shape);
    Place place = {.strides = strides, .far = !IsNear(span, count)};
    Require(!place.Repeats(shape) || MayRepeat(), "repeats elements, which must all differ");
    if (place.far) {
      RequireFewSlices(axes.back().second);
      Require(IsNear(slice * axes.back().second, count), "has wide gaps along more than one axis");
    }
    return place;
  }

  bool MayRepeat() const {
    const Viewable::Kind kind = std::ranges::find(views_, Spec().name, &Viewable::name)->kind;
    return kind == Viewable::Kind::kInput || kind == Viewable::Kind::kActivation;
  }

  Place SameAs(std::string_view name) const {
    const std::optional<size_t> index = IndexOf(name);
    Require(index && *index < at_, "needs an input {} before it", name);
    const TensorSpec& spec = Spec();
    const TensorSpec& other = TensorAt(signature_, *index);
    Require(spec.type == other.type && spec.shape == other.shape && spec.layout == other.layout,
            "needs one type, shape and layout, but {} is {} {}, and {} is {} {}", spec.name,
            Name(spec.type), ShapeText(spec.shape), name, Name(other.type), ShapeText(other.shape));
    Require(!spec.constant && !other.constant, "cannot share a constant");
    Place place = places_[*index];
    place.same_as = place.same_as.value_or(*index);
    place.buffer = place.buffer.value_or(*index);
    if (at_ < signature_.inputs.size()) return place;
    Require(!place.Repeats(spec.shape), "would write to elements that repeat");
    for (size_t i = signature_.inputs.size(); i < at_; ++i) {
      Require(places_[i].same_as != place.same_as, "would overwrite the output {}",
              TensorAt(signature_, i).name);
    }
    return place;
  }

  // The axes on which the tensors agree count the rows of the fused buffer. Each tensor's other
  // axes, and its last, make up its part of a row.
  void Pack() {
    std::vector<size_t> members;
    std::vector<Shape> shapes;
    for (at_ = 0; at_ < settings_.size(); ++at_) {
      if (settings_[at_] != Setting(std::string(Name(ViewWord::kPacked)))) continue;
      members.push_back(at_);
      shapes.push_back(StridableShape(1));
      const TensorSpec& first = TensorAt(signature_, members[0]);
      Require(Spec().type == first.type && Spec().shape.size() == first.shape.size() &&
                  Spec().constant == first.constant,
              "needs the type and the number of axes of {}, and to be constant only if that is",
              first.name);
    }
    if (members.empty()) return;
    Shape rows = shapes[0];
    rows.back() = 1;
    for (const Shape& shape : shapes) {
      for (size_t axis = 0; axis < rows.size(); ++axis) {
        if (shape[axis] != rows[axis]) rows[axis] = 1;
      }
    }
    const int64_t row_count = ElementCount(rows);
    // One alone is the second half of its rows.
    int64_t width = members.size() == 1 ? ElementCount(shapes[0]) / row_count : 0;
    for (size_t i = 0; i < members.size(); ++i) {
      places_[members[i]] = {.offset = width, .view = true};
      if (i > 0) places_[members[i]].buffer = members[0];
      width += ElementCount(shapes[i]) / row_count;
    }
    const Shape row_strides = DenseStrides(rows);
    for (size_t i = 0; i < members.size(); ++i) {
      Shape part = shapes[i];
      for (size_t axis = 0; axis < rows.size(); ++axis) part[axis] /= rows[axis];
      Shape strides = DenseStrides(part);
      for (size_t axis = 0; axis < rows.size(); ++axis) {
        if (rows[axis] > 1) strides[axis] = row_strides[axis] * width;
      }
      places_[members[i]].strides = LogicalStrides(TensorAt(signature_, members[i]), strides);
    }
  }

  const std::vector<Viewable>& views_;
  const Signature& signature_;
  std::vector<Setting> settings_;
  std::vector<Place> places_;
  size_t at_ = 0;  // The tensor that is being placed.
};

}  // namespace

bool Place::Repeats(const Shape& shape) const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 0 && shape[axis] > 1) return true;
  }
  return false;
}

std::vector<Place> PlacesOf(const CaseKind& kind, const Params& params,
                            const Signature& signature) {
  if (!HasViews(kind, params)) return {};
  return Placer(kind, params, signature).Places();
}

int64_t ViewBytes(const Signature& signature, const std::vector<Place>& places) {
  constexpr int64_t kPagesRoundSlice = 2 << 12;
  std::vector<int64_t> buffers(places.size());
  int64_t bytes = 0;
  for (size_t i = 0; i < places.size(); ++i) {
    const Place& place = places[i];
    const TensorSpec& spec = TensorAt(signature, i);
    if (!place.view) continue;
    int64_t span = place.offset + 1;
    std::pair<int64_t, int64_t> outermost;  // Its stride and its size.
    for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
      if (spec.shape[axis] == 1) continue;
      span += (spec.shape[axis] - 1) * place.strides[axis];
      outermost = std::max(outermost, {place.strides[axis], spec.shape[axis]});
    }
    const auto [stride, slices] = outermost;
    const int64_t element = Bits(spec.type) / 8;
    const int64_t held =
        place.far ? slices * ((span - (slices - 1) * stride) * element + kPagesRoundSlice)
                  : span * element;
    int64_t& buffer = buffers[place.buffer.value_or(i)];
    buffer = std::max(buffer, held);
    if (i < signature.inputs.size()) bytes -= StoredBytes(spec);
  }
  return std::max<int64_t>(std::accumulate(buffers.begin(), buffers.end(), bytes), 0);
}

}  // namespace opcert
