// The keys that say how a tensor lies in memory: view_NAME, one for each tensor that may be a view.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "generators/case/op_generator.h"

namespace opcert {

inline constexpr std::string_view kView = "view_";

// A view that keeps its meaning at any size. The plainest come first.
enum class ViewWord : uint8_t {
  kOffset,
  kPadded,
  kSliced,
  kPermuted,
  kStepped,
  kTransposed,
  kChannelsLast,
  kFar31,
  kFar32,
  kPacked,
  kBroadcast,
  kBroadcastLast,
};

std::string_view Name(ViewWord word);
// Nothing for the name of an input.
std::optional<ViewWord> FindViewWord(std::string_view word);

Schema ViewKeys(std::span<const Viewable> tensors);
// They are the last keys, in the order of OpGenerator::views.
inline std::span<const Key> ViewKeysOf(const CaseKind& kind) {
  return std::span(kind.keys).last(kind.generator.views.size());
}
bool HasViews(const CaseKind& kind, const Params& params);

// For shrinking: each view in turn as each plainer one. They need not be valid.
void AddPlainerViews(const CaseKind& kind, const Params& params, std::vector<Params>& steps);

}  // namespace opcert
