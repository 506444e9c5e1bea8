#include "suites/runner/link/worker_link.h"

#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "backends/worker/session.h"
#include "suites/report/sanitizer_log.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/link/request.h"
#include "suites/runner/link/trial_stream.h"

namespace opcert {
namespace {

using worker::FrameHeader;
using worker::Tag;

constexpr double kStartSeconds = 180;
constexpr double kBusySeconds = 1800;
// Every variant of every job has a buffer, so none keeps the size of its largest reply.
constexpr size_t kLargestKeptBuffer = 1 << 20;
constexpr double kShortestWait = 0.25;
constexpr double kWaitPerSlowest = 20;
// After this long without a frame, the worker may be waiting for the terminal.
constexpr double kQuietSeconds = 0.05;
// If a pump takes longer, this process or the whole machine was paused, which is no worker's fault.
constexpr double kLongestPumpSeconds = 0.1;
// The most that release 1 was sent at once.
constexpr uint64_t kLargestUnstreamed = uint64_t{1} << 31;

Answer NotSent(std::string reason) {
  return {.reply = {.status = OPCERT_UNSUPPORTED,
                    .reason = std::move(reason),
                    .steps = {worker::StepResult()}}};
}

// Empty if the request may be sent.
std::string Refusal(const Claims& claims, const Batch::Entry& entry) {
  const std::string_view broken = entry.test ? claims.where.Broken(*entry.test) : "";
  if (!broken.empty()) return fmt::format("{}{}", kOutsideConstraint, broken);
  return claims.opt_ins.Refusal(entry.new_features);
}

std::string Describe(const worker::Fault& fault) {
  const std::string_view name(fault.buffer, strnlen(fault.buffer, sizeof fault.buffer));
  const char* place = fault.offset < 0                           ? "before the start of"
                      : std::cmp_less(fault.offset, fault.bytes) ? "in a gap of"
                                                                 : "past the end of";
  return fmt::format("read or wrote {} {}, at byte {} of {}", place, name, fault.offset,
                     fault.bytes);
}

std::string Describe(const worker::Death& death) {
  if (death.signal == 0) return fmt::format("the backend called exit({})", death.exit_code);
  return fmt::format("killed by signal {} ({})", death.signal, strsignal(death.signal));
}

}  // namespace

WorkerLink::WorkerLink(const Variant& variant, bool patient, Clock::time_point deadline)
    : variant_(variant), patient_(patient), deadline_(deadline) {}
WorkerLink::WorkerLink(WorkerLink&&) noexcept = default;

WorkerLink::~WorkerLink() {
  if (process_ && !WasInterrupted()) process_->Finish();
}

void WorkerLink::GiveUp(const std::string& reason) {
  std::string log;
  if (process_) {
    process_->Finish();
    log = process_->log.substr(0, process_->log.find_last_not_of('\n') + 1);
  }
  process_.reset();
  throw BackendUnavailable(variant_.Label() + ": " + reason + (log.empty() ? "" : "\n" + log));
}

void WorkerLink::RefuseTerminal() {
  // A stopped process would not answer the hang-up.
  process_.reset();
  GiveUp(variant_.remote
             ? "the launcher wants the terminal, perhaps to ask for a password. It is run for "
               "every worker and cannot ask: log in first, with an ssh key or agent, an ssh "
               "ControlMaster, or sudo -v"
             : "the backend wants the terminal, which a worker cannot use; see --in-process");
}

std::optional<WorkerLink::Frame> WorkerLink::NextFrame(std::string_view& input, double seconds,
                                                       bool& ended) {
  std::string& output = process_->output;
  for (double waited = 0;;) {
    FrameHeader header;
    const size_t available = output.size() - consumed_;
    if (available >= sizeof header) {
      std::memcpy(&header, &output[consumed_], sizeof header);
      ended = ended || header.magic != FrameHeader::kMagic;
      if (header.magic == FrameHeader::kMagic && available - sizeof header >= header.length) {
        Frame frame = {header.tag, output.substr(consumed_ + sizeof header, header.length)};
        consumed_ += sizeof header + header.length;
        if (2 * consumed_ >= output.size()) output.erase(0, std::exchange(consumed_, 0));
        if (output.empty() && output.capacity() > kLargestKeptBuffer) output.shrink_to_fit();
        return frame;
      }
    }
    if (WasInterrupted()) throw Interrupted();
    if (Clock::now() > deadline_) throw OutOfTime();
    if (ended || waited > seconds) return std::nullopt;
    if (waited > kQuietSeconds) {
      if (process_->StoppedForTerminal()) RefuseTerminal();
      // Time at a debugger's prompt does not count.
      if (process_->HoldsTerminal()) waited = 0;
    }
    const Clock::time_point start = Clock::now();
    ended = !process_->Pump(input);
    waited += std::min(SecondsSince(start), kLongestPumpSeconds);
  }
}

std::optional<WorkerLink::Frame> WorkerLink::NextMessage(std::string_view& input, double seconds,
                                                         bool& ended, Clock::time_point& start) {
  for (const Clock::time_point asked = Clock::now(); SecondsSince(asked) < kBusySeconds;) {
    start = Clock::now();
    std::optional<Frame> frame = NextFrame(input, seconds, ended);
    if (!frame || frame->tag != Tag::kBusy) return frame;
  }
  return std::nullopt;
}

worker::Welcome WorkerLink::Start() {
  worker::Welcome welcome;
  if (variant_.command.empty()) {
    in_process_ = std::make_unique<worker::Session>(
        variant_.hello, variant_.load ? variant_.load : worker::LoadSharedLibrary);
    welcome = in_process_->Greeting();
  } else {
    try {
      process_ = std::make_unique<Process>(variant_.command);
    } catch (const std::system_error& error) {
      GiveUp(fmt::format("cannot start {}", error.what()));
    }
    consumed_ = 0;
    const std::string hello = worker::Frame(variant_.hello);
    std::string_view input = hello;
    bool ended = false;
    Clock::time_point start;
    const std::optional<Frame> frame = NextMessage(input, kStartSeconds, ended, start);
    if (!frame && !process_->output.empty()) {
      GiveUp("something other than the worker wrote to stdout: " + process_->output.substr(0, 80));
    }
    if (!frame) GiveUp(ended ? "the worker did not start" : "the worker did not start in time");
    if (frame->tag == Tag::kDeath) {
      GiveUp("while starting, " + Describe(worker::Unframe<worker::Death>(frame->payload)));
    }
    if (frame->tag != Tag::kWelcome ||
        worker::Unframe<uint32_t>(frame->payload) != welcome.version) {
      GiveUp("the worker is of another opcert release");
    }
    welcome = worker::Unframe<worker::Welcome>(frame->payload);
  }
  if (welcome.status != OPCERT_OK) GiveUp(welcome.reason.empty() ? "cannot start" : welcome.reason);
  if (process_) process_->log.clear();
  revision_ = welcome.revision;
  return welcome;
}

Answer WorkerLink::Bury(FailureKind kind, std::string cause) {
  if (kind != FailureKind::kTimeout) process_->Finish();
  const std::string finding = SanitizerSummary(process_->log);
  if (kind == FailureKind::kCrash && !finding.empty()) cause = finding + "; " + cause;
  Answer answer{.death = kind, .cause_of_death = std::move(cause), .log = process_->log};
  process_.reset();
  return answer;
}

Answer WorkerLink::Await(std::string_view& input, double weight, TrialStream* stream) {
  Patience& patience = *variant_.patience;
  double seconds = variant_.timeout_seconds * variant_.claims.time_scale;
  if (patience.has_hung && !patient_) {
    seconds =
        std::min(seconds, std::max(kShortestWait, kWaitPerSlowest * patience.slowest_seconds));
  }
  Clock::time_point start;
  bool ended = false;
  double longest_wait = 0;
  std::optional<Frame> frame;
  // Each message starts the time limit afresh, so making and moving tensors does not count.
  for (;;) {
    frame = NextMessage(input, seconds * weight, ended, start);
    longest_wait = std::max(longest_wait, SecondsSince(start));
    if (frame && stream && frame->tag == Tag::kPull) {
      input = stream->FrameFor(worker::Unframe<worker::Pull>(frame->payload));
    } else if (frame && stream && frame->tag == Tag::kOutputPart) {
      stream->Write(worker::Unframe<worker::OutputPart>(frame->payload));
    } else {
      break;
    }
  }
  if (!frame && !ended) {
    patience.has_hung = true;
    return Bury(FailureKind::kTimeout, fmt::format("no answer in {:.3g} s", seconds * weight));
  }
  if (!frame) {
    if (variant_.remote) GiveUp("the link to the worker dropped");
    return Bury(FailureKind::kCrash, "the worker was destroyed");
  }
  if (frame->tag == Tag::kFault) {
    return Bury(FailureKind::kMemory, Describe(worker::Unframe<worker::Fault>(frame->payload)));
  }
  if (frame->tag == Tag::kDeath) {
    return Bury(FailureKind::kCrash, Describe(worker::Unframe<worker::Death>(frame->payload)));
  }
  patience.slowest_seconds = std::max<double>(patience.slowest_seconds, longest_wait / weight);
  Answer answer{.reply = worker::Unframe<worker::Reply>(frame->payload),
                .log = std::exchange(process_->log, {})};
  // Nothing in a process that lost its device or wrote out of bounds can be trusted.
  if (answer.reply.status == OPCERT_LOST || answer.reply.status == OPCERT_MEMORY) process_.reset();
  return answer;
}

Answer WorkerLink::Ask(std::string_view frame, double weight, TrialStream* stream) {
  if (!in_process_) return Await(frame, weight, stream);
  const auto request = worker::Unframe<worker::Request>(frame.substr(sizeof(FrameHeader)));
  return {in_process_->Execute(request, stream)};
}

Answer WorkerLink::SendAlone(const Batch::Entry& entry, std::string_view frame) {
  if (entry.revision > revision_) {
    return NotSent("not sent, since the worker is of an older release, without views and reuse");
  }
  if (revision_ == 0) {
    if (entry.bytes <= kLargestUnstreamed) {
      return Ask(worker::Frame(entry.streamed->Request()), entry.weight, nullptr);
    }
    return NotSent("not sent, since the worker is of an older release, without large cases");
  }
  TrialStream stream(*entry.streamed);
  Answer answer = Ask(frame, entry.weight, &stream);
  stream.MoveOutputsTo(answer.reply);
  return answer;
}

void WorkerLink::Send(const Batch& batch, size_t end, std::vector<Answer>& answers) try {
  const auto alone = [&](size_t i) { return batch[i].streamed || batch[i].revision > revision_; };
  while (answers.size() < end) {
    if (!process_ && !in_process_) Start();
    const size_t first = answers.size();
    if (alone(first)) {
      answers.push_back(SendAlone(batch[first], batch.Frames(first, first + 1)));
    } else if (in_process_) {
      answers.push_back(Ask(batch.Frames(first, first + 1), batch[first].weight, nullptr));
    } else {
      size_t last = first + 1;
      while (last < end && !alone(last)) ++last;
      for (std::string_view input = batch.Frames(first, last); process_ && answers.size() < last;) {
        answers.push_back(Await(input, batch[answers.size()].weight));
      }
    }
  }
} catch (...) {
  // Its late answers would be taken for those of the next batch.
  process_.reset();
  throw;
}

void WorkerLink::Run(const Batch& batch, size_t end, std::vector<Answer>& answers) {
  for (size_t i = answers.size(); i < end; ++i) {
    std::string refusal = Refusal(variant_.claims, batch[i]);
    if (refusal.empty()) continue;
    Send(batch, i, answers);
    answers.push_back(NotSent(std::move(refusal)));
  }
  Send(batch, end, answers);
}

std::vector<Answer> WorkerLink::Run(const Batch& batch) {
  std::vector<Answer> answers;
  Run(batch, batch.Size(), answers);
  return answers;
}

std::optional<Answer> WorkerLink::Close() {
  if (!process_) return std::nullopt;
  process_->Finish();
  std::string_view nothing;
  bool ended = true;
  const std::optional<Frame> frame = NextFrame(nothing, 0, ended);
  if (frame && frame->tag == Tag::kDeath) {
    const auto death = worker::Unframe<worker::Death>(frame->payload);
    // SIGKILL is the worker's own, for a backend that is only slow to close.
    if (death.signal == 0 ? death.exit_code != 0 : death.signal != SIGKILL) {
      return Bury(FailureKind::kCrash, "in close, " + Describe(death));
    }
  }
  process_.reset();
  return std::nullopt;
}

Answer WorkerLink::Run(const Trial& trial) {
  Batch batch;
  batch.Add(trial);
  return std::move(Run(batch)[0]);
}

}  // namespace opcert
