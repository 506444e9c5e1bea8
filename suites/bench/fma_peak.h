#pragma once

namespace opcert {

// Floating-point operations a second that one core reaches with nothing but f64 multiply-adds.
double MeasureFmaPeak();

}  // namespace opcert
