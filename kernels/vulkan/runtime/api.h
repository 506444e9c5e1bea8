// Checked Vulkan calls, and ownership of their handles.
#pragma once

#include <vulkan/vulkan.h>

#include <functional>
#include <memory>
#include <type_traits>

namespace opcert::kernels::vulkan {

// Throws DeviceLost or std::runtime_error, naming the call.
void Check(VkResult result, const char* call);

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

// For each vkCreateThing(parent, &info, allocator, &thing) and its vkDestroyThing.
template <class Parent, class Info, class Handle>
Owned<Handle> Create(Parent parent, const Info& info,
                     VkResult (*create)(Parent, const Info*, const VkAllocationCallbacks*, Handle*),
                     void (*destroy)(Parent, Handle, const VkAllocationCallbacks*),
                     const char* call) {
  Handle handle = nullptr;
  Check(create(parent, &info, nullptr, &handle), call);
  return {handle, [=](Handle owned) { destroy(parent, owned, nullptr); }};
}

}  // namespace opcert::kernels::vulkan
