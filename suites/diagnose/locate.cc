#include "suites/diagnose/locate.h"

#include <fmt/core.h>

#include "suites/diagnose/explain.h"

namespace opcert {
namespace {

constexpr int64_t kRoomyWork = 1 << 16;
// So many failing draws running must leave the words as they are.
constexpr int64_t kSettlingDraws = 16;
constexpr int64_t kDrawsForEachFailure = 8;

std::optional<std::string> PlaceIn(const Case& test, const Cause& cause, Lab& lab) {
  Trial own(test);
  Evidence all;
  if (!lab.Run(own, &all).Failed() || all.wrong.empty()) return std::nullopt;
  const Signature& signature = all.stage->signature;
  std::string throughout =
      fmt::format("throughout {}",
                  signature.outputs.size() > 1 ? signature.outputs[all.output].name : "the output");
  if (ElementCount(signature.outputs[all.output].shape) == 1) return throughout;
  // A pattern may put what exposes such a fault in the same place every time.
  const bool any_pattern = cause.special_data || cause.symptom == Symptom::kSlight;
  const std::vector<std::string>& patterns = test.params.FindKey("data")->words;
  const int64_t settling = std::max<int64_t>(1, Affordable(test, 2, 4 * kSettlingDraws) / 4);
  std::ranges::sort(all.wrong);
  std::string place = WhereInOutput(all);
  for (int64_t draw = 0, settled = 0; settled < settling; ++draw) {
    if (draw == kDrawsForEachFailure * settling) return std::nullopt;
    Case fresh = OnFreshData(test, draw);
    if (any_pattern && draw % 2) fresh.params.SetWord("data", patterns[draw / 2 % patterns.size()]);
    if (!Runnable(fresh)) continue;
    Trial trial(std::move(fresh));
    Evidence seen;
    if (!lab.Run(trial, &seen).Failed() || seen.wrong.empty() || seen.output != all.output ||
        seen.stage->signature.outputs != signature.outputs) {
      continue;
    }
    std::ranges::sort(seen.wrong);
    std::vector<int64_t> both;
    std::ranges::set_union(all.wrong, seen.wrong, std::back_inserter(both));
    ++settled;
    if (both.size() == all.wrong.size()) continue;
    all.wrong = std::move(both);
    if (std::string wider = WhereInOutput(all); wider != place) {
      place = std::move(wider);
      settled = 0;
    }
  }
  return place.empty() ? throughout : place;
}

}  // namespace

Case WithRoom(Case test, const std::function<bool(const Case&)>& fails) {
  if (test.ExpectsRefusal()) return test;
  const int64_t groups = GroupCount(test.params);
  for (const Key& key : test.Definition().keys) {
    const bool extent = key.required && key.role != Key::Role::kWindow &&
                        std::holds_alternative<Shape>(test.params[key.name]);
    for (size_t axis = extent ? test.params.Ints(key.name).size() : 0; axis-- > 0;) {
      for (const int64_t step : {int64_t{2}, int64_t{4}, 2 * groups, int64_t{8}, int64_t{16}}) {
        Case grown = test;
        Shape sizes = test.params.Ints(key.name);
        sizes[axis] += step;
        grown.params.Set(key.name, sizes);
        if (!Runnable(grown) || grown.Describe().work > kRoomyWork || !fails(grown)) continue;
        test = std::move(grown);
        break;
      }
    }
  }
  return test;
}

std::string Locate(const Specimens& cases, const Cause& cause, Lab& lab) {
  if (cause.kind != FailureKind::kMismatch) return "";
  const std::optional<std::string> shown = PlaceIn(cases.shown, cause, lab);
  const std::optional<std::string> roomy =
      cases.roomy.params == cases.shown.params ? shown : PlaceIn(cases.roomy, cause, lab);
  if (!roomy || roomy == shown) return shown.value_or("");
  const bool telling = shown && !shown->starts_with("throughout");
  return (telling ? *shown + "; " : "") + "in a larger case, " + *roomy;
}

}  // namespace opcert
