#include "suites/python/core/view_probe.h"

#include <fmt/core.h>

#include "generators/case/case_line.h"
#include "generators/views/view_keys.h"
#include "suites/runner/judge.h"

namespace opcert::python {
namespace {

// Each may cost a compilation.
constexpr size_t kMostProbes = 9;
constexpr int64_t kLargestProbe = 1 << 20;

// The smallest of those with the most axes longer than 1, since only those have strides.
std::optional<Case> Model(std::span<const Case> cases) {
  std::optional<Case> model;
  std::pair<int64_t, int64_t> best = {0, 0};
  for (const Case& test : cases) {
    if (test.SecondRun()) continue;
    const Signature signature = test.Describe();
    std::pair<int64_t, int64_t> merit = {0, -signature.InputElements()};
    for (const TensorSpec& input : signature.inputs) {
      merit.first += std::ssize(input.shape) - std::ranges::count(input.shape, 1);
    }
    if (merit <= best || signature.InputElements() > kLargestProbe) continue;
    best = merit;
    model = test;
  }
  if (!model) return model;
  for (const Key& key : model->kind->keys) {
    if (!std::ranges::count(model->Definition().keys, key.name, &Key::name)) {
      model->params.Reset(key.name);
    }
  }
  return model;
}

std::vector<Case> Probes(const Case& model) {
  std::vector<Case> probes;
  for (const ViewWord word : {ViewWord::kSliced, ViewWord::kTransposed, ViewWord::kStepped}) {
    for (const Key& key : ViewKeysOf(*model.kind)) {
      Case test = model;
      test.params.SetWord(key.name, Name(word));
      if (probes.size() < kMostProbes && Runnable(test)) probes.push_back(std::move(test));
    }
  }
  return probes;
}

}  // namespace

std::string ProbeViews(std::span<const Case> passed, Variant variant) {
  const std::optional<Case> model = Model(passed);
  if (!model) return "";
  variant.claims.opt_ins.Add(kStrides);
  WorkerLink link(variant);
  const auto check = [&](const Case& test) {
    Trial trial(test);
    return Check(trial, link);
  };
  for (const Case& probe : Probes(*model)) {
    const Outcome outcome = check(probe);
    if (!outcome.Failed() || outcome.kind == FailureKind::kError) continue;
    if (check(*model).Failed()) return "";
    return fmt::format(
        "the kernel neither handles nor refuses a non-contiguous input, which is not judged "
        "without the declaration {}={}: {}: {}",
        kOptInDeclaration, kStrides, CaseLine(probe), outcome.message);
  }
  return "";
}

}  // namespace opcert::python
