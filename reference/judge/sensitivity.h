// How much a check can tell. `pass` means that a wrong output would have failed, so wrong outputs
// are tried against the check's own intervals and statistic. Nothing here knows any op.
#pragma once

#include <algorithm>
#include <span>
#include <string>

namespace opcert {

class Expectation;
struct TensorSpec;
struct Tolerance;

struct Sensitivity {
  // The share of elements that are held to a tenth of their own size, or of the output's RMS.
  double checked = 1;
  // The smallest relative error that fails, of either sign. It is infinite if none does.
  double smallest_error = 0;

  // The worse of each figure.
  Sensitivity Weakest(const Sensitivity& other) const {
    return {std::min(checked, other.checked), std::max(smallest_error, other.smallest_error)};
  }
  bool operator==(const Sensitivity&) const = default;
};

struct Discernment {
  Sensitivity sensitivity;  // Of the weakest output.
  std::string doubt;        // Why the check is inconclusive; empty if it is not.
  bool trivial = false;     // A kernel that ignored its activations would be right.
  bool cancels = false;     // So would zeros, for a lone output whose terms cancel.
};

// Empty if this share of an output is enough to be held to a tenth of its size.
std::string CoarsenessDoubt(double checked, std::string_view output);

// Takes one spec and one tolerance for each output.
Discernment Discern(const Expectation& expectation, std::span<const TensorSpec> outputs,
                    std::span<const Tolerance> tolerances);

}  // namespace opcert
