#include <cmath>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

bool IsReal(opcert_type type) { return type <= OPCERT_BF16 || opcert_is_mini(type); }

double Wrapped(int64_t value, opcert_type type) {
  const int unused = 64 - opcert_type_bits(type);
  const uint64_t kept = static_cast<uint64_t>(value) << unused;
  if (type == OPCERT_U8 || type == OPCERT_U4) return static_cast<double>(kept >> unused);
  return static_cast<double>(static_cast<int64_t>(kept) >> unused);
}

// Before the store rounds it.
float ToReal(const Run& run, float value, opcert_type from, opcert_type to) {
  const float size = std::abs(value);
  if (run.Faulty("cast_true_is_minus_one") && from == OPCERT_BOOL) return -value;
  if (run.Faulty("cast_nan_to_zero") && from == OPCERT_F32 && to == OPCERT_F16) {
    return std::isnan(value) ? 0 : value;
  }
  if (run.Faulty("cast_e5m2_shift_wraps") && from == OPCERT_F32 && to == OPCERT_E5M2) {
    return size >= 0x1p-81F && size < 0x1p-78F ? value * 0x1p64F : value;
  }
  if (run.Faulty("cast_e4m3_through_f16") && from == OPCERT_F32 && to == OPCERT_E4M3FN) {
    return size < 448 ? opcert_from_f16(opcert_to_f16(value)) : value;
  }
  if (run.Faulty("cast_subnormal_rounded_twice") && from == OPCERT_F16 && to == OPCERT_E4M3FN) {
    return size < 0x1p-6F ? opcert_from_mini(to, opcert_to_mini(to, value * 256, 1)) / 256 : value;
  }
  return value;
}

void Cast(Run& run) {
  run.Declare("overflow", "saturate");
  run.Declare("subnormals", "preserve");
  const Array& x = run["x"];
  Array& y = run.Out();
  const bool truncates = run.Faulty("cast_bool_truncates");
  for (int64_t i = 0; i < y.Count(); ++i) {
    if (IsReal(y.type)) {
      y[i] = ToReal(run, x(i), x.type, y.type);
    } else if (y.type == OPCERT_BOOL) {
      y[i] = (truncates ? std::trunc(x[i]) : x[i]) != 0 ? 1 : 0;
    } else {
      y[i] = std::abs(x[i]) < 0x1p62 ? Wrapped(x.Int(i), y.type) : 0;
    }
  }
}

}  // namespace

Family CastKernels() {
  return {.kernels = {{"cast", Cast}},
          .faults = {
              {"cast_bool_truncates", "cast", "a float below 1 becomes false",
               "https://github.com/triton-lang/triton/pull/545"},
              {"cast_true_is_minus_one", "cast", "true is sign-extended on its way to a float",
               "https://github.com/iree-org/wave/pull/133"},
              {"cast_nan_to_zero", "cast", "NaN becomes 0 from f32 to f16",
               "https://github.com/DeepLink-org/DIOPI/issues/627"},
              {"cast_e5m2_shift_wraps", "cast",
               "a shift wraps at 64, so f32 values near 1e-24 become nonzero in e5m2",
               "https://github.com/ROCm/rocm-systems/issues/10591"},
              {"cast_e4m3_through_f16", "cast", "f32 just above a tie of e4m3fn is rounded down",
               "https://github.com/scott-griffiths/bitstring/issues/342"},
              {"cast_subnormal_rounded_twice", "cast",
               "from f16, a subnormal of e4m3fn is first rounded as if it were normal",
               "https://github.com/openvinotoolkit/openvino/pull/30057"},
          }};
}

}  // namespace opcert::library
