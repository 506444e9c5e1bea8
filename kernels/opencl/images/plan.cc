// Moves tensors into and out of channel-packed images.
#include "kernels/opencl/images/arguments.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {
namespace {

void PlanTransfer(Images side, const View& view, const Window& window, ChannelGroups packing,
                  int zero_point, Plan& plan) {
  const bool input = side == Images::kInput;
  const int64_t images = window.pixels / window.out_height.value / window.out_width.value;
  const int64_t rows = input ? window.in_height : window.out_height.value;
  const int64_t columns = input ? window.in_width : window.out_width.value;
  const int64_t quads = CeilDiv(packing.channels, 4);
  const int64_t width = packing.groups * quads * columns;
  const int64_t height = images * rows;
  const DeviceTraits& device = plan.Device();
  if (width > device.image_width || height > device.image_height ||
      width * height * 16 > device.largest_buffer) {
    throw Unsupported("an image would pass the device's limit of " +
                      std::to_string(device.image_width) + "x" +
                      std::to_string(device.image_height) + " texels or " +
                      std::to_string(device.largest_buffer) + " bytes");
  }
  plan.images[input ? 0 : 1] = {static_cast<size_t>(width), static_cast<size_t>(height)};
  const ImageArguments arguments{.tensor = view,
                                 .width = DivideBy(columns),
                                 .height = DivideBy(rows),
                                 .quads = DivideBy(packing.groups * quads),
                                 .quads_per_group = DivideBy(quads),
                                 .channels_per_group = Narrow(packing.channels),
                                 .count = Narrow(width * height),
                                 .zero_point = static_cast<float>(zero_point)};
  plan.Run({"images/images.cl", input ? "to_image" : "from_image"}, arguments,
           GroupsFor(arguments.count))
      .images = side;
}

}  // namespace

void PlanToImage(const View& x, const Window& window, ChannelGroups packing, int zero_point,
                 Plan& plan) {
  PlanTransfer(Images::kInput, x, window, packing, zero_point, plan);
}

void PlanFromImage(const View& y, const Window& window, ChannelGroups packing, Plan& plan) {
  PlanTransfer(Images::kOutput, y, window, packing, 0, plan);
}

}  // namespace opcert::kernels::opencl
