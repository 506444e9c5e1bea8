// Runs a stored program as a kernel would: in low precision, with plain loops of its own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "suites/emulation/step.h"

namespace opcert::emulation {

// A fault: the result of one step is multiplied by `gain`.
struct WrongScale {
  size_t step = 0;
  double gain = 1;
};

class Emulator {
 public:
  // Throws std::out_of_range for a primitive that it does not know.
  explicit Emulator(std::string_view program_text);

  const std::vector<Step>& Steps() const { return steps_; }
  // The outputs, as they are stored.
  std::vector<Numbers> Run(const std::map<std::string, Numbers>& inputs, const Style& style,
                           std::optional<WrongScale> fault = {}) const;

 private:
  std::vector<Step> steps_;
  std::vector<size_t> outputs_;
};

}  // namespace opcert::emulation
