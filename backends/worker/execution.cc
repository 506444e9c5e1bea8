#include "backends/worker/execution.h"

#include <algorithm>
#include <chrono>
#include <new>

namespace opcert::worker {
namespace {

// Unlike the poison, this is no value that a kernel would compute or copy.
constexpr uint8_t kOutputCanary = 0xA5;
constexpr size_t kVectorBytes = 64;

size_t ElementBytes(opcert_type type) {
  if (type == OPCERT_F32 || type == OPCERT_S32) return 4;
  return type == OPCERT_F16 || type == OPCERT_BF16 ? 2 : 1;
}

}  // namespace

Execution::Execution(const opcert_backend& backend, void* session, const Settings& declarations,
                     Host& host, const Request& request)
    : backend_(backend),
      session_(session),
      host_(host),
      request_(request),
      alignment_(static_cast<size_t>(NumberIn(declarations, "alignment", 1))),
      over_read_(static_cast<size_t>(NumberIn(declarations, "over_read", 0))) {
  // A benchmark gets the alignment that any allocator for tensors gives.
  if (request.timed_runs > 0) alignment_ = std::max(alignment_, kVectorBytes);
  host_.placement = request.placement;
  host_.declarations.clear();
  host_.reason.clear();
}

Execution::~Execution() {
  Destroy();
  host_.memory.Release(0);
}

void Execution::Destroy() {
  if (created_ && backend_.destroy) backend_.destroy(op_);
  created_ = false;
}

char* Execution::Place(const WireTensor& tensor, bool input) {
  const Placement& placement = request_.placement;
  const size_t element = ElementBytes(tensor.type);
  const bool skewed = placement.misalign > 0 && alignment_ < kVectorBytes;
  const size_t step = std::max(alignment_, element);
  // A read past an input then meets poison, which spoils the result.
  char* data = host_.memory.Allocate({.name = tensor.name,
                                      .bytes = static_cast<size_t>(tensor.bytes),
                                      .alignment = skewed ? kVectorBytes : step,
                                      .skew = skewed ? placement.misalign * step % kVectorBytes : 0,
                                      .over_read = over_read_,
                                      .guard_before = placement.guard_before,
                                      .canary = input ? placement.poison : kOutputCanary});
  if (input) {
    tensor.data.copy(data, tensor.bytes);
    if (tensor.data.empty()) std::memset(data, 0, tensor.bytes);
  }
  return data;
}

template <class Callback>
opcert_status Execution::Invoke(Callback callback) {
  const size_t buffers = host_.memory.LiveCount();
  const opcert_status status = callback();
  const std::string damage = host_.memory.CheckCanaries();
  host_.memory.Release(buffers);
  return damage.empty() ? status : opcert_refuse(&host_, OPCERT_MEMORY, damage.c_str());
}

opcert_status Execution::Prepare(const Step& step, const opcert_call& call) {
  const bool first = &step == request_.steps.data();
  if (!first && !step.reshape) return OPCERT_OK;
  if (!first && backend_.reshape) return Invoke([&] { return backend_.reshape(op_, &call); });
  Destroy();
  host_.declarations.clear();
  op_ = session_;
  if (!backend_.create) return OPCERT_OK;
  return Invoke([&] {
    const opcert_status status = backend_.create(session_, &call, &op_);
    created_ = status == OPCERT_OK;
    return status;
  });
}

// An engine that is refused by one kernel hands the same inputs to the next.
opcert_status Execution::CheckInputs(const Step& step, const Call& call, opcert_status status) {
  if (status == OPCERT_MEMORY || status == OPCERT_LOST) return status;
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const std::string& given = (step.inputs[i].constant ? request_.steps[0] : step).inputs[i].data;
    const void* data = call.tensors[i].data;
    if (data && std::memcmp(given.data(), data, given.size()) != 0) {
      const std::string reason = "changed its input " + step.inputs[i].name;
      return opcert_refuse(&host_, OPCERT_MEMORY, reason.c_str());
    }
  }
  return status;
}

opcert_status Execution::RunChecked(const Step& step, Call& call,
                                    std::vector<std::string>& outputs) {
  const size_t inputs = step.inputs.size();
  for (size_t i = inputs; i < call.tensors.size(); ++i) {
    std::memset(call.tensors[i].data, request_.placement.poison, call.tensors[i].bytes);
  }
  const opcert_status status =
      CheckInputs(step, call, Invoke([&] { return backend_.run(op_, &call.call); }));
  if (status != OPCERT_OK) return status;
  outputs.clear();
  for (size_t i = inputs; i < call.tensors.size(); ++i) {
    outputs.emplace_back(static_cast<const char*>(call.tensors[i].data), call.tensors[i].bytes);
  }
  return OPCERT_OK;
}

opcert_status Execution::Time(const opcert_call& call, StepResult& result) {
  for (uint32_t run = 0; run < request_.timed_runs; ++run) {
    const opcert_status status = Invoke([&] {
      const auto start = std::chrono::steady_clock::now();
      const opcert_status ran = backend_.run(op_, &call);
      const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
      result.seconds.push_back(NumberIn(host_.declarations, "device_seconds", wall.count()));
      return ran;
    });
    if (status != OPCERT_OK) return status;
  }
  return OPCERT_OK;
}

opcert_status Execution::RunStep(const Step& step, StepResult& result) {
  Call call(request_, step, host_);
  const size_t inputs = step.inputs.size();
  constants_.resize(inputs);
  for (size_t i = 0; i < inputs; ++i) {
    if (step.inputs[i].constant && !constants_[i]) constants_[i] = Place(step.inputs[i], true);
    call.tensors[i].data = constants_[i];
  }
  opcert_status status = Prepare(step, call.call);
  if (status != OPCERT_OK) return CheckInputs(step, call, status);
  for (size_t i = 0; i < call.tensors.size(); ++i) {
    if (call.tensors[i].data) continue;
    call.tensors[i].data =
        Place(i < inputs ? step.inputs[i] : step.outputs[i - inputs], i < inputs);
  }
  status = RunChecked(step, call, result.outputs);
  for (uint32_t run = 1; run < request_.repeat && status == OPCERT_OK; ++run) {
    std::vector<std::string> again;
    status = RunChecked(step, call, again);
    if (result.changed_outputs.empty() && again != result.outputs) result.changed_outputs = again;
  }
  if (status == OPCERT_OK) status = Time(call.call, result);
  if (&step == &request_.steps.back()) return status;
  // The buffers stay mapped, so a pointer that the backend kept reads poison in the next step.
  for (const opcert_tensor& tensor : call.tensors) {
    if (!tensor.constant) std::memset(tensor.data, request_.placement.poison, tensor.bytes);
  }
  return status;
}

Reply Execution::Run() {
  Reply reply;
  for (const Step& step : request_.steps) {
    host_.shapes.assign(step.outputs.size(), {});
    StepResult& result = reply.steps.emplace_back();
    try {
      reply.status = RunStep(step, result);
    } catch (const std::bad_alloc&) {
      reply.status = opcert_refuse(&host_, OPCERT_ERROR, "the worker ran out of memory");
    }
    result.declarations = host_.declarations;
    result.shapes = host_.shapes;
    if (reply.status != OPCERT_OK) break;
  }
  reply.reason = host_.reason;
  return reply;
}

}  // namespace opcert::worker
