// The messages between the harness and a worker. Each travels in one frame (see wire.h).
//
// The harness sends Hello and gets Welcome. It then sends any number of Requests without waiting,
// and gets one Reply for each. A worker that dies ends with Death, perhaps after a Fault.
// Once the harness hangs up, the worker closes the backend and sends Closed.
//
// A streamed Request carries no data, and nothing follows it until its Reply. The worker asks for
// each part of an input with Pull, and gets an InputPart. It sends the outputs as OutputParts.
#pragma once

#include <opcert/backend.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace opcert::worker {

inline constexpr uint32_t kProtocolVersion = 1;
// Within a version, messages only gain members and tags. Release 1 has revision 0.
inline constexpr uint32_t kProtocolRevision = 1;

enum class Tag : uint32_t {
  kHello,
  kWelcome,
  kRequest,
  kReply,
  kFault,
  kDeath,
  kClosed,
  kBusy,
  kPull,
  kInputPart,
  kOutputPart,
};

// Lists a message's members for wire.h.
#define OPCERT_FIELDS(...)                        \
  auto Fields() { return std::tie(__VA_ARGS__); } \
  auto Fields() const { return std::tie(__VA_ARGS__); }

// The same for the members of revision 1, which follow all the others in a frame. An older reader
// ignores them, and they keep their defaults where an older writer left them out.
#define OPCERT_ADDED_FIELDS(...)                       \
  auto AddedFields() { return std::tie(__VA_ARGS__); } \
  auto AddedFields() const { return std::tie(__VA_ARGS__); }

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
  uint32_t revision = 0;
  OPCERT_FIELDS(version, status, reason, name, variants, declarations)
  OPCERT_ADDED_FIELDS(revision)
};

struct WireTensor {
  std::string name;
  opcert_type type = OPCERT_F32;
  opcert_layout layout = OPCERT_NCHW;
  bool constant = false;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  uint64_t bytes = 0;  // Of the dense data, whatever the strides.
  std::string data;    // Empty for outputs, dummies, and constants that an earlier step has given.
  bool view = false;   // Its strides are not dense, or it is only part of its buffer.
  bool far = false;    // Only the slices of its outermost axis have memory behind them.
  // An earlier tensor of the step, whose buffer this one shares. At one offset, they are the same.
  int32_t buffer = -1;
  uint64_t offset = 0;  // In elements, from the start of the buffer.
  OPCERT_FIELDS(name, type, layout, constant, shape, strides, bytes, data)
  OPCERT_ADDED_FIELDS(view, far, buffer, offset)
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
  // The inputs, then the outputs.
  size_t TensorCount() const { return inputs.size() + outputs.size(); }
  const WireTensor& Tensor(size_t i) const {
    return i < inputs.size() ? inputs[i] : outputs[i - inputs.size()];
  }

  bool reshape = false;
  std::vector<WireAttribute> attributes;
  std::vector<WireTensor> inputs;
  std::vector<WireTensor> outputs;
  bool same_buffers = false;  // As the step before, whose shapes it then has.
  bool recreate = false;      // The op is destroyed, and created with new constants.
  OPCERT_FIELDS(reshape, attributes, inputs, outputs)
  OPCERT_ADDED_FIELDS(same_buffers, recreate)
};

struct Placement {
  bool guard_before = false;
  uint8_t poison = 0xFF;
  uint32_t misalign = 0;  // Elements past a 64-byte boundary.
  OPCERT_FIELDS(guard_before, poison, misalign)
};

struct Request {
  static constexpr Tag kTag = Tag::kRequest;

  uint64_t TensorBytes() const {
    uint64_t bytes = 0;
    for (const Step& step : steps) {
      for (size_t i = 0; i < step.TensorCount(); ++i) bytes += step.Tensor(i).bytes;
    }
    return bytes;
  }

  std::string op;
  Placement placement;
  uint32_t repeat = 1;
  uint32_t timed_runs = 0;  // Further runs of each step, back to back and unchecked.
  std::vector<Step> steps;
  bool streamed = false;
  OPCERT_FIELDS(op, placement, repeat, timed_runs, steps)
  OPCERT_ADDED_FIELDS(streamed)
};

// Asks for part of an input's dense data. The payload of the InputPart is those bytes alone.
struct Pull {
  static constexpr Tag kTag = Tag::kPull;
  uint32_t step = 0;
  uint32_t input = 0;
  uint64_t first = 0;  // A multiple of 64.
  uint64_t bytes = 0;
};

// The next part of an output's dense data, which the Reply then leaves empty.
struct OutputPart {
  static constexpr Tag kTag = Tag::kOutputPart;
  uint32_t step = 0;
  uint32_t output = 0;
  bool changed = false;  // It belongs to StepResult::changed_outputs.
  std::string data;
  OPCERT_FIELDS(step, output, changed, data)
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
