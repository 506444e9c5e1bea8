#include "suites/emulation/programs/random_program.h"

#include "reference/program/node.h"
#include "suites/emulation/programs/composer.h"

namespace opcert::emulation {

void Composer::Compose() {
  constexpr int64_t kMostElements = 4096;
  constexpr int64_t kMostWork = 40'000;
  static constexpr std::array kSteps = {
      &Composer::Rearrange, &Composer::Rearrange,    &Composer::Cast,      &Composer::Map,
      &Composer::Map,       &Composer::Map,          &Composer::Combine,   &Composer::Combine,
      &Composer::Combine,   &Composer::Reduce,       &Composer::Pooled,    &Composer::Product,
      &Composer::Product,   &Composer::Convolution,  &Composer::Normalize, &Composer::Attend,
      &Composer::Scan,      &Composer::Exponentiate, &Composer::Index,     &Composer::Select};

  values_.push_back(Fresh(FirstShape()));
  for (int64_t steps = dice_.Between(1, 8); steps > 0; --steps) {
    const Value x = dice_.OneIn(5) ? Earlier() : values_.back();
    const Value y = (this->*kSteps[dice_.Between(0, std::ssize(kSteps) - 1)])(x);
    if (ElementCount(y.shape()) <= kMostElements && y->Work() <= kMostWork && y.rank() <= 5) {
      values_.push_back(y);
    }
  }
  Return(values_.back());
  while (dice_.OneIn(4)) Return(Earlier());
  if (dice_.OneIn(12)) Return(Route(Lifted(values_.back(), 2)));
  if (dice_.OneIn(12)) Return(Draw(Lifted(values_.back(), 2)));
  if (dice_.OneIn(24)) Return(Recur(values_.back()));
  if (dice_.OneIn(24)) Return(Remember(Lifted(values_.back(), 2)));
  if (dice_.OneIn(24)) Return(Interpolate(values_.back()));
}

void Composer::Return(const Value& value) {
  program_.outputs.push_back(dice_.OneIn(4) ? value : Narrow(value, program_.type));
}

RandomProgram::RandomProgram(uint64_t seed, uint64_t index) {
  Dice dice(seed, index);
  type = dice.Among({ElementType::kF32, ElementType::kF16, ElementType::kBf16});
  data = static_cast<Data>(dice.Between(0, kDataNames.size() - 1));
  Composer(dice, *this, names_).Compose();
}

}  // namespace opcert::emulation
