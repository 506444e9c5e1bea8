#include "backends/worker/execution.h"

#include "backends/worker/guarded_heap.h"
#include "backends/worker/reasons.h"

#include <algorithm>
#include <chrono>
#include <new>

namespace opcert::worker {
namespace {

bool WantsGuardedHeap(const Settings& declarations) {
  return std::ranges::any_of(declarations, [](const Setting& setting) {
    return setting.name == "heap" && setting.value == "guarded";
  });
}

}  // namespace

Execution::Execution(const opcert_backend& backend, void* session, const Settings& declarations,
                     Host& host, const Request& request, Stream* stream)
    : backend_(backend),
      session_(session),
      host_(host),
      request_(request),
      guards_heap_(WantsGuardedHeap(declarations) && request.timed_runs == 0),
      tensors_(request,
               {.alignment = static_cast<size_t>(NumberIn(declarations, "alignment", 1)),
                .over_read = static_cast<size_t>(NumberIn(declarations, "over_read", 0))},
               host.memory, stream) {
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

template <class Callback>
opcert_status Execution::Invoke(Callback callback) {
  const size_t buffers = host_.memory.LiveCount();
  const opcert_status status = [&] {
    const GuardedHeap heap(guards_heap_, request_.placement);
    return callback();
  }();
  const std::string damage = host_.memory.CheckCanaries();
  host_.memory.Release(buffers);
  return damage.empty() ? status : opcert_refuse(&host_, OPCERT_MEMORY, damage.c_str());
}

opcert_status Execution::Prepare(const Step& step, const opcert_call& call) {
  const bool first = &step == request_.steps.data() || step.recreate;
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
opcert_status Execution::CheckTensors(opcert_status status) {
  if (status == OPCERT_MEMORY || status == OPCERT_LOST) return status;
  // One that fails half way has begun to write.
  const std::string damage = tensors_.Damage(status == OPCERT_OK || status == OPCERT_ERROR);
  return damage.empty() ? status : opcert_refuse(&host_, OPCERT_MEMORY, damage.c_str());
}

opcert_status Execution::RunChecked(const opcert_call& call) {
  tensors_.PoisonOutputs();
  return CheckTensors(Invoke([&] { return backend_.run(op_, &call); }));
}

opcert_status Execution::Time(const opcert_call& call, StepResult& result) {
  for (uint32_t run = 0; run < request_.timed_runs; ++run) {
    tensors_.RestoreInputs();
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

opcert_status Execution::RunStep(size_t index, StepResult& result) {
  const Step& step = request_.steps[index];
  // Its constants must outlast it.
  if (step.recreate) Destroy();
  tensors_.Begin(index);
  Call call(request_, step, tensors_.Extents(), host_);
  const auto place = [&](bool constants) {
    tensors_.Place(constants);
    for (size_t i = 0; i < call.tensors.size(); ++i) call.tensors[i].data = tensors_.Data(i);
  };
  place(true);
  opcert_status status = Prepare(step, call.call);
  if (status != OPCERT_OK) return CheckTensors(status);
  place(false);
  status = RunChecked(call.call);
  if (status != OPCERT_OK) return status;
  const bool last = index + 1 == request_.steps.size();
  const bool reused = !last && request_.steps[index + 1].same_buffers;
  const bool spent = request_.repeat == 1 && request_.timed_runs == 0 && !reused;
  tensors_.Collect(result.outputs, false, spent);
  for (uint32_t run = 1; run < request_.repeat; ++run) {
    tensors_.RestoreInputs();
    status = RunChecked(call.call);
    if (status != OPCERT_OK) return status;
    if (result.changed_outputs.empty() && tensors_.Differ(result.outputs)) {
      tensors_.Collect(result.changed_outputs, true, false);
    }
  }
  status = Time(call.call, result);
  if (!last && !reused) tensors_.Retire();
  return status;
}

Reply Execution::Run() {
  Reply reply;
  for (size_t index = 0; index < request_.steps.size(); ++index) {
    host_.shapes.assign(request_.steps[index].outputs.size(), {});
    StepResult& result = reply.steps.emplace_back();
    try {
      reply.status = RunStep(index, result);
    } catch (const NoAddressSpace& error) {
      reply.status = opcert_refuse(&host_, OPCERT_UNSUPPORTED, error.what());
    } catch (const std::bad_alloc&) {
      reply.status = opcert_refuse(&host_, OPCERT_ERROR, kOutOfMemory);
    }
    result.declarations = host_.declarations;
    result.shapes = host_.shapes;
    if (reply.status != OPCERT_OK) break;
  }
  reply.reason = host_.reason;
  return reply;
}

}  // namespace opcert::worker
