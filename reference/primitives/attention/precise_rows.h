// The sums of dense/rows.h, also for a definition in multiprecision.
#pragma once

#include "reference/dense/rows.h"
#include "reference/program/precise.h"

namespace opcert {

inline void DotRows(Terms /*products*/, std::span<const Precise> weights, const Precise* matrix,
                    std::span<Precise> out) {
  for (Precise& sum : out) {
    sum = 0;
    for (const Precise& weight : weights) sum += weight * *matrix++;
  }
}

inline void AddRows(Terms /*products*/, std::span<const Precise> weights, const Precise* matrix,
                    std::span<Precise> out) {
  for (const Precise& weight : weights) {
    for (Precise& sum : out) sum += weight * *matrix++;
  }
}

}  // namespace opcert
