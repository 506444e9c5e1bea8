#include <cmath>

#include "backends/calibration/library/elementwise/maps.h"

namespace opcert::library {
namespace {

// Each has a form for floats and one for integers.
struct Divide {
  float operator()(const Run& /*run*/, float a, float b) const { return a / b; }
  int64_t operator()(const Run& run, int64_t a, int64_t b) const {
    if (b == 0) return 0;
    const bool lowest = a == INT32_MIN && run["a"].type == OPCERT_S32;
    // Its magnitude has no s32, and the correction of the first estimate is lost.
    if (lowest && run.Faulty("div_lowest_dividend")) return a / b / 1024 * 1024;
    return a / b;
  }
};

struct FloorDivide {
  float operator()(const Run& /*run*/, float a, float b) const { return std::floor(a / b); }
  int64_t operator()(const Run& run, int64_t a, int64_t b) const {
    if (b == 0) return 0;
    if (run.Faulty("floor_divide_through_float")) {
      return static_cast<int64_t>(std::floor(static_cast<float>(a) / static_cast<float>(b)));
    }
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }
};

struct Fmod {
  float operator()(const Run& /*run*/, float a, float b) const { return std::fmod(a, b); }
  int64_t operator()(const Run& /*run*/, int64_t a, int64_t b) const { return b == 0 ? 0 : a % b; }
};

struct Remainder {
  template <class T>
  T operator()(const Run& run, T a, T b) const {
    const T rest = Fmod()(run, a, b);
    if constexpr (std::is_integral_v<T>) {
      if (run.Faulty("remainder_keeps_dividend_sign")) return rest;
    } else if (run.Faulty("remainder_by_product")) {
      return a - b * std::floor(a / b);
    }
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

struct Pow {
  float operator()(const Run& run, float a, float b) const {
    return a < 0 && run.Faulty("pow_negative_base") ? NAN : std::pow(a, b);
  }
  int64_t operator()(const Run& run, int64_t a, int64_t b) const {
    if (run.Faulty("pow_whole_through_float")) {
      const float power = std::pow(static_cast<float>(a), static_cast<float>(b));
      return std::abs(power) < 0x1p62F ? static_cast<int64_t>(power) : 0;
    }
    int64_t power = 1;
    for (; b > 0; b /= 2, a = Times(a, a)) power = b % 2 == 1 ? Times(power, a) : power;
    return power;
  }
};

// A double holds every integer of a case.
Kernel Exact(const char* op, double (*function)(double)) {
  return {op, [function](Run& run) {
            const Array& x = run["x"];
            for (int64_t i = 0; i < x.Count(); ++i) run.Out()[i] = function(x[i]);
          }};
}

}  // namespace

Family ArithmeticKernels() {
  return {.kernels = {Zip("add", [](const Run&, auto a, auto b) { return a + b; }),
                      Zip("sub", [](const Run&, auto a, auto b) { return a - b; }),
                      Zip("mul", [](const Run&, auto a, auto b) { return Times(a, b); }),
                      Zip("div", Divide()), Zip("floor_divide", FloorDivide()),
                      Zip("remainder", Remainder()), Zip("fmod", Fmod()), Zip("pow", Pow()),
                      Exact("neg", [](double x) { return -x; }),
                      Exact("abs", [](double x) { return std::abs(x); })},
          .faults = {
              {"div_lowest_dividend", "div",
               "the lowest s32, as a dividend, gives a quotient that is off by up to 1023",
               "https://github.com/tenstorrent/tt-metal/issues/51476"},
              {"floor_divide_through_float", "floor_divide",
               "integers are divided as f32, which is wrong past 2^24",
               "https://github.com/microsoft/onnxscript/issues/2589"},
              {"remainder_keeps_dividend_sign", "remainder",
               "a remainder of integers is C's, with the sign of the dividend",
               "https://github.com/pytorch/pytorch/issues/1164"},
              {"remainder_by_product", "remainder",
               "a - b * floor(a / b) in f32, which for a large quotient exceeds the divisor",
               "https://github.com/pytorch/pytorch/issues/37743"},
              {"pow_negative_base", "pow", "a negative base gives NaN, even with a whole exponent",
               "https://github.com/praeclarum/webgpu-torch/issues/11"},
              {"pow_whole_through_float", "pow", "a power of integers is taken in f32",
               "https://github.com/arrayfire/arrayfire/pull/2305"},
          }};
}

}  // namespace opcert::library
