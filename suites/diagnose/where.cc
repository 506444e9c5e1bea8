#include "suites/diagnose/where.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace opcert {
namespace {

constexpr size_t kMaxListed = 6;

std::string Phrase(std::string_view noun, int64_t size, const std::set<int64_t>& hit) {
  const int64_t first = *hit.begin();
  const int64_t last = *hit.rbegin();
  const bool unbroken = last - first + 1 == std::ssize(hit);
  if (std::ssize(hit) == size) return "";
  if (first == last && (last == size - 1 || first == 0)) {
    return fmt::format("only the {} {}", first == 0 ? "first" : "last", noun);
  }
  if (first == last) return fmt::format("only {} {}", noun, first);
  if (unbroken && last == size - 1) return fmt::format("{} {} and up", Plural(noun), first);
  if (unbroken) return fmt::format("{} {} to {}", Plural(noun), first, last);
  if (hit == std::set<int64_t>{0, size - 1})
    return fmt::format("the first and last {}", Plural(noun));
  return hit.size() > kMaxListed ? "" : fmt::format("{} {}", Plural(noun), fmt::join(hit, ", "));
}

// Names the groups too, if the channels are exactly those of some groups.
std::string GroupPhrase(int64_t channels, int64_t groups, const std::set<int64_t>& hit) {
  if (groups <= 1 || groups == channels || channels % groups != 0) return "";
  std::set<int64_t> hit_groups;
  for (const int64_t channel : hit) hit_groups.insert(channel / (channels / groups));
  return Phrase("group", groups, hit_groups);
}

}  // namespace

std::string Plural(std::string_view noun) {
  if (noun.ends_with("y") && !noun.ends_with("ey")) {
    return std::string(noun.substr(0, noun.size() - 1)) + "ies";
  }
  return std::string(noun) + (noun.ends_with("ch") ? "es" : "s");
}

std::string WhereWrong(const Shape& shape, std::span<const std::string_view> axes, int64_t groups,
                       std::span<const int64_t> wrong) {
  if (wrong.empty()) return "";
  const size_t rank = shape.size();
  std::vector<std::set<int64_t>> hit(rank);
  bool on_border = rank >= 4 && shape[rank - 1] > 2 && shape[rank - 2] > 2;
  for (const int64_t index : wrong) {
    const Shape at = Coordinates(shape, index);
    for (size_t axis = 0; axis < rank; ++axis) hit[axis].insert(at[axis]);
    const auto on_edge = [&](size_t axis) { return at[axis] == 0 || at[axis] == shape[axis] - 1; };
    on_border = on_border && (on_edge(rank - 1) || on_edge(rank - 2));
  }
  std::vector<std::string> phrases;
  for (size_t axis = 0; axis < rank; ++axis) {
    std::string noun = axis < axes.size() ? std::string(axes[axis]) : "element";
    if (axes.empty() && rank > 1) noun = fmt::format("axis-{} position", axis);
    const bool spatial = noun == "row" || noun == "column";
    std::string phrase = Phrase(spatial ? "output " + noun : noun, shape[axis], hit[axis]);
    const std::string group = axis == 1 ? GroupPhrase(shape[1], groups, hit[1]) : "";
    if (!group.empty()) phrase = phrase.empty() ? group : fmt::format("{} ({})", phrase, group);
    if (phrase.empty()) continue;
    on_border = on_border && !spatial;
    phrases.push_back(phrase);
  }
  if (on_border) phrases.emplace_back("only on the border");
  return fmt::to_string(fmt::join(phrases, "; "));
}

}  // namespace opcert
