#include "backends/worker/host.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace opcert::worker {
namespace {

constexpr uint8_t kScratchCanary = 0xA5;

Host& Self(opcert_host* host) { return *static_cast<Host*>(host); }
const char* Text(const char* text) { return text ? text : ""; }

void AddVariant(opcert_host* host, const char* name, const char* environment) {
  Self(host).variants.push_back({Text(name), Text(environment)});
}

// Any other declaration replaces an earlier one of its name.
bool AddsUp(const std::string& name) {
  return name == "accepts" || name.substr(0, name.find('.')) == "where";
}

void Declare(opcert_host* host, const char* name, const char* value) {
  Settings& declarations = Self(host).declarations;
  const auto known =
      std::find_if(declarations.begin(), declarations.end(),
                   [&](const Setting& setting) { return setting.name == Text(name); });
  if (known == declarations.end() || AddsUp(known->name)) {
    declarations.push_back({Text(name), Text(value)});
  } else {
    known->value = Text(value);
  }
}

void Explain(opcert_host* host, const char* reason) { Self(host).reason = Text(reason); }

void ReportShape(opcert_host* host, int32_t output, int32_t rank, const int64_t* shape) {
  auto& shapes = Self(host).shapes;
  if (output < 0 || output >= std::ssize(shapes)) return;
  // Empty means not reported, so a scalar reads as one element.
  shapes[output] = rank > 0 ? std::vector(shape, shape + rank) : std::vector<int64_t>{1};
}

void* Scratch(opcert_host* host, size_t bytes) {
  const Placement& placement = Self(host).placement;
  try {
    char* data = Self(host).memory.Allocate({.name = "scratch",
                                             .bytes = bytes,
                                             .alignment = 64,
                                             .guard_before = placement.guard_before,
                                             .canary = kScratchCanary});
    return std::memset(data, placement.poison, bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

Host::Host(std::string device_name)
    : opcert_host{sizeof(opcert_host), "", AddVariant, Declare, Explain, ReportShape, Scratch},
      chosen_device(std::move(device_name)) {
  device = chosen_device.c_str();
}

double NumberIn(const Settings& settings, std::string_view name, double fallback) {
  for (const Setting& setting : settings) {
    if (setting.name == name) return std::strtod(setting.value.c_str(), nullptr);
  }
  return fallback;
}

}  // namespace opcert::worker
