// What a device's cooperative matrices can do. Unlike other plans, theirs depend on it.
#pragma once

namespace opcert::kernels::vulkan {

// rows x depth times depth x columns, with sums in f32. All are 0 if the device has no such
// product.
struct MatrixShape {
  int rows = 0, columns = 0, depth = 0;

  explicit operator bool() const { return rows > 0; }
};

// What group_product.comp asks of VK_NV_cooperative_matrix2.
inline constexpr int kGroupThreads = 256;
inline constexpr MatrixShape kLeastGroupShape{128, 128, 32};

// For one type of operand.
struct MatrixUnit {
  MatrixShape shape;          // Of a subgroup. Each size is 8 or 16.
  bool whole_groups = false;  // A group can hold any small multiple of kLeastGroupShape.
};

struct MatrixUnits {
  MatrixUnit f16, bf16;
  int lanes = 0;  // The threads of a subgroup.
  int shared_bytes = 0;
};

}  // namespace opcert::kernels::vulkan
