// Moves tensors between logical order and the bytes that a backend sees.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "reference/tensor/tensor.h"

namespace opcert {

Layout ParseLayout(std::string_view name);

// The row-major shape of the memory: NCHW, NHWC, or N, C/4, H, W, 4.
Shape StoredShape(const TensorSpec& spec);
int64_t StoredBytes(const TensorSpec& spec);
// Per logical axis, in elements. The channel stride of nc4hw4 steps over a block of four.
Shape Strides(const TensorSpec& spec);

// Padding lanes are zero in the stored order, and dropped on the way back.
std::vector<double> ToStoredOrder(const TensorSpec& spec, std::span<const double> logical);
std::vector<double> ToLogicalOrder(const TensorSpec& spec, std::span<const double> stored);

std::string Pack(const Tensor& tensor);
std::vector<double> Unpack(const TensorSpec& spec, std::string_view bytes);
// Any part of what Pack gives. It starts and ends at an element. Any thread may call it.
void PackPart(const Tensor& tensor, int64_t first_byte, std::span<char> out);
// The elements of what Unpack gives, from `first` on.
void UnpackPart(const TensorSpec& spec, std::string_view bytes, int64_t first,
                std::span<double> out);

}  // namespace opcert
