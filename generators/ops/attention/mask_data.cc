#include "generators/ops/attention/mask_data.h"

#include <fmt/core.h>

#include "generators/data/patterns.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

// BERT's stand-in for minus infinity. Later models take the lowest value of the type.
constexpr double kBertMasked = -10'000;
constexpr int64_t kSlopes = 8;

bool NeedsAdditive(std::string_view pattern) { return pattern == "slopes" || pattern == "finite"; }

// Some rows hide every key, and some their first half, where an online softmax starts. With
// `nonempty`, each keeps a key that causality does not hide from its queries.
void FillScattered(const Params& params, bool nonempty, Tensor& mask) {
  const int64_t queries = mask.shape[2];
  const int64_t keys = mask.shape[3];
  const bool additive = mask.type != ElementType::kBool;
  const std::string_view causal = params.Word("causal");
  const int64_t lookahead = !nonempty || causal == "none" ? keys
                            : causal == "top_left"        ? 0
                                                          : keys - params.Ints("x")[2];
  auto fill_row = [=, rows = int64_t{0}](Random& from, std::span<double> row) mutable {
    const bool may_be_empty = rows > 0 && !nonempty;
    const int64_t seen = std::clamp<int64_t>(rows++ % queries + lookahead + 1, 1, keys);
    const int64_t kind = from.Between(0, 7);
    const int64_t hidden = kind == 0 && may_be_empty ? keys : kind <= 2 ? seen / 2 : 0;
    const int64_t kept = from.Between(hidden, std::max(hidden, seen - 1));
    for (int64_t j = 0; j < keys; ++j) {
      const bool visible = j >= hidden && (!from.OneIn(4) || j == kept);
      row[j] = !additive ? visible : visible ? from.Real(-2, 2) : -kInfinity;
    }
  };
  Random random = StreamOf(params, "mask");
  FillInOrder(mask, random, keys, fill_row);
}

// Each element is value(its plane's own stream, its plane, its key, its query's own key).
template <class Value>
void FillPlanes(const Params& params, Tensor& mask, Value value) {
  const int64_t queries = mask.shape[2];
  const int64_t keys = mask.shape[3];
  const int64_t anchor = params.Word("causal") == "top_left" ? 0 : keys - queries;
  const Random random = StreamOf(params, "mask");
  EditRows(mask, LastAxis(mask), [=](double /*zero*/, int64_t row, int64_t key) {
    const int64_t plane = row / queries;
    const int64_t own = std::clamp<int64_t>(row % queries + anchor, 0, keys - 1);
    return value(random.After(2 * plane), plane, key, own);
  });
}

}  // namespace

Key MaskDataKey() {
  return OptionalWordKey("mask_data", {"padding", "window", "slopes", "finite", "nonempty"});
}

void DrawMaskData(Dice& dice, Params& params) {
  if (params.Word("mask") == "none" || !dice.Admits("mask_data") || dice.Chance(50)) return;
  const int additive = params.Word("mask") == "add" ? 1 : 0;
  params.SetWord("mask_data", dice.WeightedWord("mask_data", {{1, "padding"},
                                                              {1, "window"},
                                                              {additive, "slopes"},
                                                              {additive, "finite"},
                                                              {1, "nonempty"}}));
}

void CheckMaskData(const Params& params, const Signature& /*signature*/) {
  if (!params.Has("mask_data")) return;
  if (params.Word("mask") == "none") throw InputError("mask_data needs a mask");
  if (NeedsAdditive(params.Word("mask_data")) && params.Word("mask") != "add") {
    throw InputError(fmt::format("mask_data={} needs mask=add", params.Word("mask_data")));
  }
}

bool MaskMayEmptyARow(const Params& params) {
  if (params.Word("mask") == "none") return false;
  const std::string_view pattern = params.Word("mask_data");
  const std::string_view causal = params.Word("causal");
  if (pattern == "padding") return causal != "none";
  // A window that all queries share lies round the last one's key.
  if (pattern == "window") return causal == "bottom_right" && params.Word("mask_shape") == "keys";
  return pattern.empty();
}

void FillMask(const Params& params, Tensor& mask) {
  const std::string_view pattern = params.Word("mask_data");
  if (pattern.empty() || pattern == "nonempty")
    return FillScattered(params, !pattern.empty(), mask);
  const int64_t keys = mask.shape[3];
  const bool additive = mask.type != ElementType::kBool;
  const double shown = additive ? 0 : 1;
  const double hidden = additive ? -kInfinity : 0;
  if (pattern == "padding") {
    FillPlanes(params, mask, [=](Random from, int64_t /*plane*/, int64_t key, int64_t /*own*/) {
      const int64_t length = from.Between(1, keys);
      return (from.OneIn(2) ? key : keys - 1 - key) < length ? shown : hidden;
    });
  } else if (pattern == "window") {
    FillPlanes(params, mask, [=](Random from, int64_t /*plane*/, int64_t key, int64_t own) {
      return std::abs(key - own) <= from.Between(1, keys / 2 + 1) ? shown : hidden;
    });
  } else if (pattern == "slopes") {
    FillPlanes(params, mask, [](Random /*from*/, int64_t plane, int64_t key, int64_t own) {
      return static_cast<double>(-std::abs(key - own)) /
             Pow2(static_cast<int>(1 + plane % kSlopes));
    });
  } else {
    // The first key always shows. A row of stand-ins alone would be decided by rounding.
    const double lowest = Lowest(mask.type);
    FillPlanes(params, mask, [=](Random from, int64_t /*plane*/, int64_t key, int64_t /*own*/) {
      if (key < from.Between(1, keys)) return shown;
      return from.OneIn(3) ? kBertMasked : lowest;
    });
  }
}

}  // namespace opcert
