// Holds the emulator to the oracle on random programs: right kernels must pass, and faults fail.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "suites/emulation/programs/random_program.h"

namespace opcert::emulation {

// A check is one program in one style of arithmetic, with all of its outputs.
inline constexpr int64_t kChecksPerProgram = 12;

struct Tally {
  int64_t checks = 0;
  int64_t conclusive = 0;
  int64_t failed = 0;

  Tally& operator+=(const Tally& other);
};

struct Findings {
  Tally Total() const;
  Findings& operator+=(const Findings& other);

  // Of the right kernels, by the program's main type and data.
  std::map<std::pair<ElementType, Data>, Tally> right;
  std::vector<std::string> alarms;
  // By the fault's name. Only conclusive checks in which it changes an output count.
  std::map<std::string, Tally> faults;
};

Findings CheckRandomProgram(uint64_t seed, uint64_t index);

}  // namespace opcert::emulation
