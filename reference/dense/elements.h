// Loops over every element of a large tensor, compiled for the machine's widest vectors.
#pragma once

#include <span>

#include "reference/tensor/element_type.h"

namespace opcert {

// The least Granule of any of them.
double FinestGranule(std::span<const double> values);
// To nearest, except that what would be subnormal becomes the smallest normal number.
void RoundToNormal(FloatFormat format, std::span<double> values);
// RoundTo for a format of 8 bits or fewer, except that no finite value overflows.
void RoundToMini(ElementType type, std::span<double> values);
// Side by side, for a type of whole bytes that holds them.
void EncodeAll(ElementType type, std::span<const double> values, char* bytes);
void DecodeAll(ElementType type, const char* bytes, std::span<double> values);

}  // namespace opcert
