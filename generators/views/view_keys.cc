#include "generators/views/view_keys.h"

#include <array>

namespace opcert {
namespace {

// In the order of ViewWord.
constexpr std::array<std::string_view, 12> kWords = {
    "offset",        "padded", "sliced", "permuted", "stepped",   "transposed",
    "channels_last", "far31",  "far32",  "packed",   "broadcast", "broadcast_last"};

// Far beyond 2^32 elements, and far below the addresses of a process.
constexpr int64_t kLongestStride = int64_t{1} << 36;

ViewWord LastWordFor(Viewable::Kind kind) {
  switch (kind) {
    case Viewable::Kind::kOutput:
      return ViewWord::kFar32;
    case Viewable::Kind::kDistinct:
      return ViewWord::kPacked;
    default:
      return ViewWord::kBroadcastLast;
  }
}

}  // namespace

std::string_view Name(ViewWord word) { return kWords[static_cast<size_t>(word)]; }

std::optional<ViewWord> FindViewWord(std::string_view word) {
  const auto* found = std::find(kWords.begin(), kWords.end(), word);
  if (found == kWords.end()) return std::nullopt;
  return static_cast<ViewWord>(found - kWords.begin());
}

Schema ViewKeys(std::span<const Viewable> tensors) {
  using enum Viewable::Kind;
  Schema keys;
  std::vector<std::string> activations;
  for (const Viewable& tensor : tensors) {
    Key& key = keys.emplace_back(Key{.name = std::string(kView) + tensor.name,
                                     .kind = Key::Kind::kList,
                                     .min = 0,
                                     .max = kLongestStride});
    key.words.assign(kWords.begin(), &kWords[static_cast<size_t>(LastWordFor(tensor.kind))] + 1);
    if (tensor.kind == kActivation || tensor.kind == kOutput) {
      key.words.insert(key.words.end(), activations.begin(), activations.end());
    }
    if (tensor.kind == kActivation && !FindViewWord(tensor.name))
      activations.push_back(tensor.name);
  }
  return keys;
}

bool HasViews(const CaseKind& kind, const Params& params) {
  return std::ranges::any_of(ViewKeysOf(kind), [&](const Key& key) {
    return !std::holds_alternative<std::monostate>(params[key]);
  });
}

void AddPlainerViews(const CaseKind& kind, const Params& params, std::vector<Params>& steps) {
  for (const Key& key : ViewKeysOf(kind)) {
    if (params.IsDefault(key)) continue;
    const std::string_view word = params.Word(key.name);
    if (!word.empty() && !FindViewWord(word)) continue;
    for (const std::string& plainer : key.words) {
      if (plainer == word || !FindViewWord(plainer)) break;
      // A step towards a far view makes nothing plainer.
      if (FindViewWord(plainer) == ViewWord::kFar31 && FindViewWord(word) > ViewWord::kFar32) break;
      steps.emplace_back(params).SetWord(key.name, plainer);
    }
  }
}

}  // namespace opcert
