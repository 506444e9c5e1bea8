// The files of the family.
#pragma once

#include "backends/calibration/library/families.h"

namespace opcert::library {

Family WindowGradients();
Family NormGradients();
Family TransformerGradients();
Family ActivationGradients();

// One step of a sum in f32.
inline void Accumulate(double& sum, float term) { sum = static_cast<float>(sum) + term; }

}  // namespace opcert::library
