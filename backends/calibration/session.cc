#include "backends/calibration/session.h"

#include <algorithm>

#include "backends/adapter/read_problem.h"
#include "backends/calibration/plain/plain.h"

namespace opcert::calibration {
namespace {

// What `opcert list` shows, and what the detection benchmark holds reports to.
void Describe(opcert_host& host, const Variant& variant) {
  std::string ops;
  for (const OpKind op : variant.ops)
    ops.append(ops.empty() ? "" : " ").append(adapter::NameOf(op));
  std::string when;
  for (const Condition& condition : variant.when) {
    when.append(when.empty() ? "" : "; ").append(condition.text);
  }
  std::string declares;
  for (const Declared* list : {&variant.declarations, &variant.run_declarations}) {
    for (const auto& entry : *list)
      declares.append(declares.empty() ? "" : " ").append(entry.first);
  }
  const auto declare = [&](const char* name, const std::string& value) {
    if (!value.empty()) host.declare(&host, name, value.c_str());
  };
  declare("info.about", variant.about);
  declare("info.class", variant.fault_class);
  declare("info.declares", declares);
  declare("info.ops", ops);
  declare("info.when", when);
  declare("info.where", variant.where.words);
  declare("info.least_inputs", variant.least_inputs ? std::to_string(variant.least_inputs) : "");
}

bool Triggered(const Variant& variant, const Job& job) {
  return std::all_of(variant.when.begin(), variant.when.end(),
                     [&](const Condition& condition) { return condition.holds(job); });
}

void DeclareForRun(const Variant& variant, const Job& job) {
  const char* own_type = job.p.y.type == Type::kF16 ? "f16" : "bf16";
  for (const auto& [name, value] : variant.run_declarations) {
    job.call->host->declare(job.call->host, name,
                            std::string_view(value) == kOwnType ? own_type : value);
  }
}

void Store(const opcert_call& call, const Values& y, const std::vector<bool>& unwritten) {
  int64_t next = 0;
  for (int32_t output = 0; output < call.output_count; ++output) {
    const int64_t count = opcert_count(call.outputs[output]);
    for (int64_t i = 0; i < count; ++i, ++next) {
      if (!unwritten[next]) opcert_store(call.outputs[output], i, y[next]);
    }
  }
}

}  // namespace

void Kernel::Run(const kernels::Problem& problem, const opcert_call& call) {
  auto job = std::make_unique<Job>(problem, call);
  job->earlier = earlier_.get();
  job->previous = history_.last.get();
  job->runs_before = history_.runs++;
  std::vector<const Variant*> triggered = variants_;
  std::erase_if(triggered, [&](const Variant* variant) { return !Triggered(*variant, *job); });
  if (triggered.empty() && only_triggered_) throw kernels::Unsupported("outside its trigger");
  for (const Variant* variant : triggered) DeclareForRun(*variant, *job);

  // Changes that reach every output add up. One with a region is computed apart, and pasted in.
  const auto regional = std::stable_partition(triggered.begin(), triggered.end(),
                                              [](const Variant* v) { return !v->where.contains; });
  Job whole = *job;
  std::for_each(triggered.begin(), regional, [&](const Variant* v) { v->change(whole); });
  if (const std::vector<int64_t>& shape = whole.reported_shape; !shape.empty()) {
    return call.host->report_shape(call.host, 0, static_cast<int32_t>(shape.size()), shape.data());
  }
  Values y = Compute(whole);
  std::vector<bool> unwritten(y.size(), !whole.stores);
  std::for_each(regional, triggered.end(), [&](const Variant* variant) {
    Job part = whole;
    variant->change(part);
    const Values changed = Compute(part);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      if (!variant->where.contains(*job, i)) continue;
      y[i] = changed[i];
      unwritten[i] = !part.stores;
    }
  });
  Store(call, y, unwritten);
  job->earlier = job->previous = nullptr;
  history_.last = earlier_ = std::move(job);
}

Selection::Selection(opcert_host& host, const Variants& table, std::string_view names,
                     bool only_triggered)
    : only_triggered_(only_triggered) {
  bool declares = true;
  for (size_t start = 0; start <= names.size();) {
    const std::string_view name = names.substr(start, names.find('+', start) - start);
    start += name.size() + 1;
    if (name == "triggered") {
      only_triggered_ = true;
      continue;
    }
    if (name == "undeclared" && name != names) {
      declares = false;
      continue;
    }
    const auto found = std::find_if(table.begin(), table.end(),
                                    [&](const Variant& variant) { return name == variant.name; });
    if (found == table.end()) {
      throw kernels::Unsupported("there is no variant '" + std::string(name) +
                                 "'; `opcert list backends --all` names them");
    }
    active_.push_back(*found);
  }
  if (active_.size() == 1) Describe(host, active_[0]);
  for (Variant& variant : active_) {
    if (!declares) variant.declarations = variant.run_declarations = {};
    for (const auto& [key, value] : variant.declarations) host.declare(&host, key, value);
  }
}

std::unique_ptr<Kernel> Selection::Create(const kernels::Problem& problem,
                                          const opcert_call& /*call*/) {
  std::vector<const Variant*> concerned;
  for (const Variant& variant : active_) {
    if (std::count(variant.ops.begin(), variant.ops.end(), problem.op))
      concerned.push_back(&variant);
  }
  if (concerned.empty()) throw kernels::Unsupported("this variant concerns other ops");
  return std::make_unique<Kernel>(std::move(concerned), only_triggered_, history_);
}

}  // namespace opcert::calibration
