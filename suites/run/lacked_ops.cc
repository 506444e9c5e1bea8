#include "suites/run/lacked_ops.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "suites/runner/link/abi_1.h"
#include "suites/runner/link/request.h"
#include "suites/runner/link/worker_link.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

constexpr std::string_view kNoSuchOp = "no_such_op";
// A backend may take little of an op and have one reason for everything. The oldest ops have the
// most keys to be choosy about.
constexpr int64_t kRefusals = 6;
constexpr int64_t kRefusalsOfOldOps = 200;
// Cases that the harness keeps back, for want of an opt-in, tell nothing.
constexpr int64_t kMostCases = 40;
constexpr int64_t kMostElements = 1 << 16;

// The first cases of a sweep, made as they are asked for and shared by the variants.
class Probes {
 public:
  explicit Probes(const Source& source) : source_(source) {}

  // Empty if the case is too large to be worth sending.
  const Batch& At(int64_t position) {
    if (position >= std::ssize(cases_)) {
      const int64_t count = position == 0 ? 1 : position < kRefusals ? kRefusals : 8 * position;
      cases_ = source_.cases(0, std::min({count, source_.count, source_.block}));
    }
    if (position < std::ssize(batches_)) return batches_[position];
    Batch& batch = batches_.emplace_back();
    const Signature signature = cases_[position].Describe();
    if (signature.InputElements() + signature.OutputElements() <= kMostElements) {
      batch.Add(trials_.emplace_back(cases_[position]));
    }
    return batch;
  }

  // A case that has been asked for, under a name that no op has.
  Batch Nameless(int64_t position) const {
    const Trial trial(cases_[position]);
    worker::Request request = RequestWithoutData(trial);
    AddData(trial, request);
    request.op = kNoSuchOp;
    Batch batch;
    batch.Add(request, 1);
    return batch;
  }

 private:
  const Source& source_;
  std::vector<Case> cases_;
  std::list<Trial> trials_;
  std::vector<Batch> batches_;
};

class Examiner {
 public:
  explicit Examiner(const Variant& variant) : link_(variant) {}

  Lack Examine(const Source& source, Probes& probes) {
    const std::string_view op = source.kind->op->name;
    const bool old = Abi1Terms(op) != nullptr;
    const int64_t wanted = old ? kRefusalsOfOldOps : kRefusals;
    const int64_t cases = std::min(old ? source.block : kMostCases, source.count);
    if (old && source.count <= wanted) return Lack::kNone;
    Lack lack = Lack::kRefuses;
    int64_t refusals = 0;
    for (int64_t position = 0; position < cases && refusals < wanted; ++position) {
      const Batch& batch = probes.At(position);
      if (batch.Size() == 0 || KeptBack(batch)) continue;
      ++refusals;
      const Answer answer = link_.Run(batch)[0];
      if (!old && Stumbled(answer)) {
        const Answer nameless = link_.Run(probes.Nameless(position))[0];
        if (nameless.death != answer.death || !Stumbled(nameless)) return Lack::kNone;
        lack = Lack::kStumbles;
        continue;
      }
      const std::optional<std::string> reason = Refusal(answer);
      // Without any reason, there is too little to take its sweeps from an old plugin.
      if (!reason || (old && reason->empty())) return Lack::kNone;
      if (!unknown_) unknown_ = Refusal(link_.Run(probes.Nameless(position))[0]);
      if (reason != ReasonForUnknown(op) && lack != Lack::kStumbles) return Lack::kNone;
    }
    return lack == Lack::kRefuses && source.count <= wanted ? Lack::kNone : lack;
  }

 private:
  bool KeptBack(const Batch& batch) const {
    return !link_.Target().claims.opt_ins.Refusal(batch[0].new_features).empty();
  }

  static bool Stumbled(const Answer& answer) {
    return answer.death || answer.reply.status == OPCERT_ERROR ||
           answer.reply.status == OPCERT_INVALID;
  }

  static std::optional<std::string> Refusal(const Answer& answer) {
    if (answer.death || answer.reply.status != OPCERT_UNSUPPORTED) return std::nullopt;
    return answer.reply.reason;
  }

  // What it would say if `op` did not exist.
  std::optional<std::string> ReasonForUnknown(std::string_view op) const {
    std::optional<std::string> reason = unknown_;
    const size_t at = reason ? reason->find(kNoSuchOp) : std::string::npos;
    if (at != std::string::npos) reason->replace(at, kNoSuchOp.size(), op);
    return reason;
  }

  WorkerLink link_;
  std::optional<std::string> unknown_;
};

}  // namespace

bool IsPlainSweep(const Source& source) {
  return source.generated && source.kind && !source.requirement && source.features.empty();
}

Lacks FindLackedOps(const std::vector<const Source*>& sources, const std::vector<Variant>& variants,
                    int64_t jobs) {
  // An op is lacked only if each of its sweeps says so, since they may have other constraints.
  Lacks findings;
  std::mutex mutex;
  std::list<std::vector<Examiner>> teams;
  const auto connect = [&] {
    const std::lock_guard lock(mutex);
    return &teams.emplace_back(variants.begin(), variants.end());
  };
  ParallelFor(jobs, std::ssize(sources), connect, [&](std::vector<Examiner>* team, int64_t s) {
    const Source& source = *sources[s];
    if (!IsPlainSweep(source) || source.count == 0) return;
    Probes probes(source);
    for (size_t v = 0; v < variants.size(); ++v) {
      if (!source.IsFor(variants[v].claims)) continue;
      const Lack lack = (*team)[v].Examine(source, probes);
      const std::lock_guard lock(mutex);
      Lack& found = findings[&variants[v]].try_emplace(source.kind, lack).first->second;
      found = std::min(found, lack);
    }
  });
  return findings;
}

}  // namespace opcert
