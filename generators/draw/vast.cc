#include "generators/draw/vast.h"

#include <algorithm>

#include "generators/draw/reach.h"
#include "generators/shrink/shrink.h"
#include "generators/solve/knobs.h"

namespace opcert {
namespace {

constexpr int64_t kMostVastOutputs = 1'400'000;
constexpr int64_t kMostVastWork = 24'000'000;
constexpr int64_t kLongestAxis = 1 << 15;

int64_t LargestInput(const Signature& signature) {
  int64_t largest = 1;
  for (const TensorSpec& input : signature.inputs) {
    largest = std::max(largest, ElementCount(input.shape));
  }
  return largest;
}

// Oracles keep state for each channel, and for each element of a row that they return. Only a plain
// reduction or map has neither.
bool TakesAnyAxis(const CaseKind& kind, const Signature& signature) {
  const bool reduces = signature.inputs.size() == 1 && signature.OutputElements() <= kLongestAxis &&
                       signature.OutputElements() < signature.InputElements();
  return kind.spec && (reduces || signature.reduction == 1);
}

bool FitsVast(const Signature& signature) {
  const int64_t outputs = signature.OutputElements();
  return outputs <= kMostVastOutputs && signature.work <= kMostVastWork &&
         outputs + signature.InputElements() <= kMostSweptElements;
}

// More rows would use up a product's work before its weights were vast.
bool LeavesRoom(const Signature& from, const Signature& to) {
  const int64_t reuse = to.work / LargestInput(to);
  return reuse <= std::max(kMostVastWork / kVastElements, from.work / LargestInput(from));
}

// Twice the size keeps its alignment, and one more gives it a tail. The last step is no longer than
// it must be.
int64_t NextSize(int64_t size, int64_t largest, Dice& dice) {
  const int64_t enough = size * kVastElements / largest + 1;
  return std::min(2 * size + (dice.Chance(15) ? 1 : 0), size < 64 ? enough : RoundUpTo(32, enough));
}

}  // namespace

Case GrowVast(const Case& small, const std::function<bool(const Case&)>& admits, Dice& dice) {
  const Keys keys = OpKeysOf(*small.kind);
  Case test(*small.kind);
  for (const Key* key : keys) test.params.Set(key->name, small.params[*key]);
  std::vector<Knob> knobs = KnobsOf(test.params, keys);
  std::erase_if(knobs, [](const Knob& knob) { return !knob.IsExtent(); });
  Shuffle(dice, knobs);
  // The first few take turns. One that can go no further gives its place to the next.
  const int64_t together = dice.Between(1, 3);
  Signature signature = test.Describe();
  while (!knobs.empty() && LargestInput(signature) <= kVastElements) {
    const auto knob = knobs.begin() + dice.Between(0, std::min(together, std::ssize(knobs)) - 1);
    const int64_t size = NextSize(knob->In(test.params), LargestInput(signature), dice);
    const bool allowed = size <= kLongestAxis || TakesAnyAxis(*test.kind, signature);
    std::optional<Case> grown = allowed ? WithSize(test, *knob, size) : std::nullopt;
    const Signature next = grown ? grown->Describe() : signature;
    if (grown && next.InputElements() > signature.InputElements() && FitsVast(next) &&
        LeavesRoom(signature, next) && admits(*grown)) {
      test = std::move(*grown);
      signature = next;
    } else {
      knobs.erase(knob);
    }
  }
  DrawDataAndRun(SweepMode::kPlain, dice, test);
  return Runnable(test) && admits(test) ? test : small;
}

}  // namespace opcert
