// The loops of the kernels that map elements.
#pragma once

#include "backends/calibration/library/families.h"

namespace opcert::library {

inline bool IsWhole(const Array& array) {
  return array.type == OPCERT_S32 || array.type == OPCERT_S64;
}

// y = function(run, x), in floats.
template <class Function>
Kernel Map(const char* op, Function function) {
  return {op, [function](Run& run) {
            const Array& x = run["x"];
            Array& y = run.Out();
            for (int64_t i = 0; i < y.Count(); ++i) y[i] = function(run, x(i));
          }};
}

// y = function(run, a, b), where both are floats or both int64_t.
template <class Function>
Kernel Zip(const char* op, Function function) {
  return {op, [function](Run& run) {
            const Array& a = run["a"];
            const Array& b = run["b"];
            Array& y = run.Out();
            const auto each = [&]<class T>(T /*kind*/) {
              for (int64_t i = 0; i < y.Count(); ++i) {
                y[i] = static_cast<double>(function(run, static_cast<T>(a.Broadcast(y, i)),
                                                    static_cast<T>(b.Broadcast(y, i))));
              }
            };
            IsWhole(a) ? each(int64_t{}) : each(float{});
          }};
}

// NaN wins.
template <class T>
T Larger(T a, T b) {
  return a != a || a > b ? a : b;  // NOLINT(misc-redundant-expression)
}

template <class T>
T Smaller(T a, T b) {
  return a != a || a < b ? a : b;  // NOLINT(misc-redundant-expression)
}

// Integers wrap, as in the engines.
inline int64_t Times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
inline float Times(float a, float b) { return a * b; }

}  // namespace opcert::library
