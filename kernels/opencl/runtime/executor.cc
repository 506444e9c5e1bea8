#include "kernels/opencl/runtime/executor.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/opencl/runtime/program_text.h"

namespace opcert::kernels::opencl {
namespace {

// A NaN in all three float types, so that a stray read shows too.
constexpr auto kCanary = [] {
  std::array<std::byte, 2 * Plan::kCanaryBytes + 1> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = i % 2 ? std::byte{0xFF} : std::byte{0xC3};
  return bytes;
}();

// Visits each gap between regions with what it should hold, and the regions beside it, or null.
template <class Visit>
void ForEachCanary(Job& job, Visit visit) {
  const std::vector<Region>& regions = job.plan.Regions();
  for (size_t i = 0; i <= regions.size(); ++i) {
    const Region* before = i > 0 ? &regions[i - 1] : nullptr;
    const Region* after = i < regions.size() ? &regions[i] : nullptr;
    const size_t first = before ? before->at + before->bytes : 0;
    const size_t end = after ? after->at : job.arena.size();
    visit(std::span(job.arena).subspan(first, end - first), &kCanary[first % 2], before, after);
  }
}

void Fill(Job& job, uint8_t poison) {
  job.arena.resize(job.plan.Bytes());
  ForEachCanary(job, [](std::span<std::byte> gap, const std::byte* canary, auto*, auto*) {
    std::copy_n(canary, gap.size(), gap.begin());
  });
  for (const Region& region : job.plan.Regions()) {
    std::byte* bytes = job.arena.data() + region.at;
    if (region.source) {
      std::memcpy(bytes, region.source, region.bytes);
    } else if (region.role == Region::Role::kTable) {
      std::copy(region.table.begin(), region.table.end(), bytes);
    } else if (region.role != Region::Role::kKept || !job.prepared) {
      std::memset(bytes, poison, region.bytes);
    }
  }
}

void CheckStrays(const Job& job) {
  Stray stray;
  std::memcpy(&stray, job.arena.data(), sizeof stray);
  if (stray.mark != kStrayMark) return;
  const std::vector<Region>& regions = job.plan.Regions();
  const auto region =
      std::ranges::find(regions, size_t{stray.region} * kRegionAlignment, &Region::at);
  throw CanaryHit("a kernel used the index " + std::to_string(stray.index) + ", which is outside " +
                  (region == regions.end() ? "an absent tensor" : region->name) +
                  ", on the device");
}

void CheckCanaries(Job& job) {
  ForEachCanary(job, [](std::span<std::byte> gap, const std::byte* canary, const Region* before,
                        const Region* after) {
    if (std::memcmp(gap.data(), canary, gap.size()) == 0) return;
    const size_t hit = std::mismatch(gap.begin(), gap.end(), canary).first - gap.begin();
    const bool past_end = before && (!after || 2 * hit < gap.size());
    throw CanaryHit(past_end
                        ? "a kernel wrote past the end of " + before->name + " on the device"
                        : "a kernel wrote before the start of " + after->name + " on the device");
  });
}

// The caller frees the job if a command throws, and the upload may still be reading it.
struct FinishOnExit {
  ~FinishOnExit() { clFinish(queue()); }
  const cl::CommandQueue& queue;
};

}  // namespace

cl::Program Executor::Build(const KernelName& name) const {
  const std::string fixed = name.fixed.empty() ? "" : "#define FIXED " + name.fixed + "\n";
  cl::Program program(device_.context, fixed + ProgramText(name.file));
  std::string options = "-cl-std=CL1.2" + name.defines + device_.vendor_options;
  if (checked_) options += " -DCHECKED";
  if (device_.exact_division) options += " -cl-fp32-correctly-rounded-divide-sqrt";
  try {
    program.build(options.c_str());
  } catch (const cl::BuildError&) {
    throw std::runtime_error(name.file + " does not build: " +
                             program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_.device));
  }
  return program;
}

cl::Kernel& Executor::Kernel(const KernelName& name) {
  const std::string key = name.file + name.defines + name.fixed;
  cl::Kernel& kernel = kernels_[name.function + " in " + key];
  if (kernel()) return kernel;
  cl::Program& program = programs_[key];
  if (!program()) program = Build(name);
  return kernel = cl::Kernel(program, name.function.c_str());
}

void Executor::CheckLimits(const Launch& launch) {
  const auto require = [&](size_t needed, size_t limit, const char* what) {
    if (needed <= limit) return;
    throw Unsupported(launch.kernel.function + " needs " + std::to_string(needed) + " " + what +
                      ", and the device allows " + std::to_string(limit));
  };
  const cl::Device& device = device_.device;
  // First, since a program may not even build for a group that is too large.
  require(launch.group_size, device_.largest_group, "work-items in a group");
  const cl::Kernel& kernel = Kernel(launch.kernel);
  require(kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device), device_.local_bytes,
          "bytes of local memory");
  require(launch.group_size, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device),
          "work-items in a group");
}

// Allocation costs more than a small case, so small ones share memory; large ones give theirs back.
void Executor::Reserve(const Plan& plan) {
  const size_t bytes = std::max<size_t>(plan.Bytes(), 4 << 20);
  if (bytes != arena_bytes_) {
    arena_ = cl::Buffer(device_.context, CL_MEM_READ_WRITE, bytes);
    arena_bytes_ = bytes;
  }
  constexpr std::array<size_t, 2> kSharedImage = {2048, 256};
  for (size_t side = 0; side < 2; ++side) {
    std::array<size_t, 2> size = plan.images[side];
    if (size[0] == 0) continue;
    if (size[0] <= kSharedImage[0] && size[1] <= kSharedImage[1]) size = kSharedImage;
    if (size == image_sizes_[side]) continue;
    images_[side] = cl::Image2D(device_.context, CL_MEM_READ_WRITE,
                                cl::ImageFormat(CL_RGBA, CL_FLOAT), size[0], size[1]);
    image_sizes_[side] = size;
  }
}

double Executor::Submit(Job& job, uint8_t poison) {
  const cl::CommandQueue& queue = device_.queue;
  const FinishOnExit finish{queue};
  // It must not block, so that the kernels are queued while the device is busy. On an idle one,
  // their events can count the time that it takes to launch them.
  queue.enqueueWriteBuffer(arena_, CL_FALSE, 0, job.arena.size(), job.arena.data());
  if (const auto [width, height] = job.plan.images[1]; width > 0) {
    const auto value = std::bit_cast<float>(0x01010101U * poison);
    queue.enqueueFillImage(images_[1], cl_float4{{value, value, value, value}}, {0, 0, 0},
                           {width, height, 1});
  }
  std::vector<cl::Event> timed;
  for (const Launch& launch : job.plan.Launches()) {
    if (launch.prepares && job.prepared) continue;
    cl::Kernel& kernel = Kernel(launch.kernel);
    kernel.setArg(0, arena_);
    kernel.setArg(1, launch.arguments.size(), launch.arguments.data());
    if (launch.images != Images::kNone) kernel.setArg(2, images_[launch.images == Images::kOutput]);
    if (launch.images == Images::kBoth) kernel.setArg(3, images_[1]);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, launch.groups * launch.group_size,
                               launch.group_size, nullptr,
                               launch.prepares ? nullptr : &timed.emplace_back());
  }
  queue.enqueueReadBuffer(arena_, CL_TRUE, 0, job.arena.size(), job.arena.data());
  double seconds = 0;
  for (const cl::Event& event : timed) seconds += Seconds(event);
  return seconds;
}

double Executor::Run(Job& job, uint8_t poison) {
  Checked([&] {
    for (const Launch& launch : job.plan.Launches()) CheckLimits(launch);
    Reserve(job.plan);
  });
  Fill(job, poison);
  // Once a command has failed, OpenCL promises nothing about the context.
  const double seconds = Checked<DeviceLost>([&] { return Submit(job, poison); });
  job.prepared = true;
  CheckStrays(job);
  CheckCanaries(job);
  for (const Region& region : job.plan.Regions()) {
    if (region.role != Region::Role::kOutput) continue;
    std::memcpy(region.destination, &job.arena[region.at], region.bytes);
  }
  return seconds;
}

}  // namespace opcert::kernels::opencl
