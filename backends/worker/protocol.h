// The messages between the harness and a worker. Each travels in one frame (see wire.h).
//
// The harness sends Hello and gets Welcome. It then sends any number of Requests without waiting,
// and gets one Reply for each. A worker that dies ends with Death, perhaps after a Fault.
// Once the harness hangs up, the worker closes the backend and sends Closed.
#pragma once

#include <opcert/backend.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace opcert::worker {

inline constexpr uint32_t kProtocolVersion = 1;

enum class Tag : uint32_t { kHello, kWelcome, kRequest, kReply, kFault, kDeath, kClosed, kBusy };

// Lists a message's members for wire.h.
#define OPCERT_FIELDS(...)                        \
  auto Fields() { return std::tie(__VA_ARGS__); } \
  auto Fields() const { return std::tie(__VA_ARGS__); }

struct Setting {
  std::string name;
  std::string value;
  OPCERT_FIELDS(name, value)
  bool operator==(const Setting&) const = default;
};

using Settings = std::vector<Setting>;

struct Hello {
  static constexpr Tag kTag = Tag::kHello;
  uint32_t version = kProtocolVersion;
  std::string plugin;
  std::string variant;  // Empty to list the variants.
  std::string environment;
  std::string device;
  OPCERT_FIELDS(version, plugin, variant, environment, device)
};

struct Welcome {
  static constexpr Tag kTag = Tag::kWelcome;
  uint32_t version = kProtocolVersion;
  opcert_status status = OPCERT_OK;
  std::string reason;
  std::string name;
  Settings variants;  // Each with its environment.
  Settings declarations;
  OPCERT_FIELDS(version, status, reason, name, variants, declarations)
};

struct WireTensor {
  std::string name;
  opcert_type type = OPCERT_F32;
  opcert_layout layout = OPCERT_NCHW;
  bool constant = false;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  uint64_t bytes = 0;
  std::string data;  // Empty for outputs, dummies, and constants after the first step.
  OPCERT_FIELDS(name, type, layout, constant, shape, strides, bytes, data)
};

struct WireAttribute {
  std::string name;
  std::vector<int64_t> ints;
  double real = 0;
  std::string word;
  OPCERT_FIELDS(name, ints, real, word)
};

// One set of inputs for the created op.
struct Step {
  bool reshape = false;
  std::vector<WireAttribute> attributes;
  std::vector<WireTensor> inputs;
  std::vector<WireTensor> outputs;
  OPCERT_FIELDS(reshape, attributes, inputs, outputs)
};

struct Placement {
  bool guard_before = false;
  uint8_t poison = 0xFF;
  uint32_t misalign = 0;  // Elements past a 64-byte boundary.
  OPCERT_FIELDS(guard_before, poison, misalign)
};

struct Request {
  static constexpr Tag kTag = Tag::kRequest;
  std::string op;
  Placement placement;
  uint32_t repeat = 1;
  uint32_t timed_runs = 0;  // Further runs of each step, back to back and unchecked.
  std::vector<Step> steps;
  OPCERT_FIELDS(op, placement, repeat, timed_runs, steps)
};

struct StepResult {
  Settings declarations;                     // All that the op has declared so far.
  std::vector<std::vector<int64_t>> shapes;  // Per output; empty unless reported.
  std::vector<std::string> outputs;
  std::vector<std::string> changed_outputs;  // Of the first repeat that differed, if one did.
  std::vector<double> seconds;               // Of each timed run.
  OPCERT_FIELDS(declarations, shapes, outputs, changed_outputs, seconds)
};

struct Reply {
  static constexpr Tag kTag = Tag::kReply;
  opcert_status status = OPCERT_OK;  // Of the last step; those before it succeeded.
  std::string reason;
  std::vector<StepResult> steps;
  OPCERT_FIELDS(status, reason, steps)
};

// A guard page was touched. Fixed in size, since a signal handler writes it.
struct Fault {
  static constexpr Tag kTag = Tag::kFault;
  int64_t offset = 0;  // From the start of the buffer.
  uint64_t bytes = 0;  // Of the buffer.
  char buffer[32] = {};
};

// What goes wrong after this is in the exit handlers of libraries.
struct Closed {
  static constexpr Tag kTag = Tag::kClosed;
  int64_t reserved = 0;
};

// Before a Welcome or a Reply: the backend is compiling, say, and the time so far does not count.
struct Busy {
  static constexpr Tag kTag = Tag::kBusy;
  int64_t reserved = 0;
};

struct Death {
  static constexpr Tag kTag = Tag::kDeath;
  int32_t signal = 0;
  int32_t exit_code = 0;
};

}  // namespace opcert::worker
