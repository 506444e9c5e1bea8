// The one plain implementation behind every calibration variant. Each function returns the outputs
// in logical order, before they are narrowed to their type.
#pragma once

#include "backends/calibration/plain/job.h"

namespace opcert::calibration {

Values Convolve(const Job& job);
Values MultiplyMatrices(const Job& job);
// The sums without bias of a 3x3 convolution with stride and dilation 1.
Values WinogradSums(const Job& job);
// The same of any kernel with stride and dilation 1.
Values FourierSums(const Job& job);
Values Pool(const Job& job);
Values Normalize(const Job& job);
Values Softmax(const Job& job);
Values Attend(const Job& job);
// One query's outputs. `columns` has, for each of them, a value for every score.
Values FlashRow(const Method& method, const Values& scores, const Values& columns);
Values Convert(const Job& job);
// y, then the sum.
Values AddAndNormalize(const Job& job);
Values BiasAndGelu(const Job& job);
// The scale, then the zero point.
Values ChooseQuantization(const Job& job);

// Any op, narrowed.
Values Compute(const Job& job);
// Rounds to the output's type, which must be a float.
double Narrow(const Job& job, double value);
// Brings a whole number into the output's type.
double Saturate(const Job& job, double value);

}  // namespace opcert::calibration
