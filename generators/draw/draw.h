// Draws one whole case: the op's part, then its data and the way it is run.
#pragma once

#include <string_view>

#include "generators/case/case.h"

namespace opcert {

enum class SweepMode : uint8_t {
  kPlain,    // Mostly tiny, with a few cheap members of every stressful kind.
  kSpecial,  // NaN, infinities and subnormals.
  kStress,   // Long axes, misalignment, repeats and reuse.
  kInvalid,  // Cases that a backend must refuse.
  // The two halves of kSpecial, on float types alone. Suites ask for them by `special_percent`.
  kNonfinite,
  kSubnormal,
};

// Throws InputError for an unknown name.
SweepMode ParseSweepMode(std::string_view name);

// Whether the op takes float inputs, as kNonfinite and kSubnormal need.
bool TakesSpecials(const CaseKind& kind);

Budget DrawBudget(Dice& dice, SweepMode mode);
Case DrawCase(const CaseKind& kind, SweepMode mode, Budget budget, Dice& dice);
// Its two halves: the keys of the op itself, and then all else.
Case DrawOpKeys(const CaseKind& kind, SweepMode mode, Budget budget, Dice& dice);
Case FinishCase(Case test, SweepMode mode, Budget budget, Dice& dice);
// Gives a valid case new data and a new way of being run.
void DrawDataAndRun(SweepMode mode, Dice& dice, Case& test);

}  // namespace opcert
