// Holds the calibration backends to each peer's rule, on the peer's data and on shapes that opcert
// is given too.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "generators/case/inputs.h"
#include "reference/ops/linear/linear.h"
#include "reference/tensor/layout.h"
#include "suites/detection/detection.h"
#include "suites/detection/peer.h"
#include "suites/detection/sweep.h"
#include "suites/runner/judge.h"

namespace opcert::detection {
namespace {

// Correct backends are all run on every case that they get, so they get one in this many.
constexpr int64_t kCorrectStep = 20;

Setting SettingOf(const Stage& stage, std::string_view op, int64_t number) {
  const Signature& signature = stage.signature;
  const ElementType type = signature.outputs[0].type;
  return {op,
          type,
          signature.FindInput("w") != nullptr,
          IsFloat(type) && signature.FindInput("w_scale"),
          signature.FindInput("bias") != nullptr,
          signature.reduction,
          number % 6};
}

// The same shape, run once, on the peer's data. Unwritten outputs hold numbers, not NaN.
Case WithPeerData(const Case& shape, const Peer& peer, const Setting& setting) {
  Case test(*shape.kind);
  for (const Key& key : shape.Definition().keys) test.params.Set(key.name, shape.params[key.name]);
  for (const char* key : {"seed", "xzero", "wzero", "yzero"}) {
    if (shape.params.Has(key)) test.params.Set(key, shape.params[key]);
  }
  test.params.SetWord("poison", "huge");
  Random random(static_cast<uint64_t>(test.params.Int("seed")), peer.name);
  for (Tensor& tensor : MakeInputs(test, test.Describe()).tensors) {
    const std::string_view name = tensor.name;
    const bool operand =
        name == "x" || name == "w" || name == "bias" || name == "key" || name == "value";
    if (!operand || !IsFloat(tensor.type)) continue;
    tensor = BlankTensor(tensor, true);
    peer.fill(setting, random, tensor);
    test.values[std::string(name)] = std::move(tensor.values);
  }
  Validate(test);
  return test;
}

// The sum of the magnitudes of each output's terms. A convolution takes every |x| as the largest.
std::vector<double> Magnitudes(Case test) {
  if (test.params.FindKey("act")) test.params.Reset("act");
  for (auto& [name, values] : test.values) {
    for (double& value : values) value = std::abs(value);
    if (name == "x" && test.Definition().name.starts_with("conv"))
      values = {LargestMagnitude(values)};
  }
  Trial trial(std::move(test));
  const std::span<const double> values = trial.stages.front().Expected().Values()[0];
  return {values.begin(), values.end()};
}

class PeerTrial {
 public:
  PeerTrial(const Case& shape, const Peer& peer, const Setting& setting)
      : peer_(peer), setting_(setting), trial_(WithPeerData(shape, peer, setting)) {
    Stage& stage = trial_.stages.front();
    if (setting.Integer()) zero_ = stage.Allow({}).tolerances[0].zero;
    const std::span<const double> exact = stage.Expected().Values()[0];
    compared_.exact.assign(exact.begin(), exact.end());
    for (const double value : compared_.exact) {
      compared_.reference.push_back(setting.Integer() ? std::nearbyint(value - zero_)
                                                      : RoundTo(setting.type, value));
    }
    if (peer.needs_magnitude && !setting.Integer()) compared_.magnitude = Magnitudes(trial_.test);
    batch_.Add(trial_);
  }

  // A crash, an error or a wrong shape fails under any rule.
  bool Fails(WorkerLink& link) {
    const Answer answer = link.Run(batch_)[0];
    if (answer.death || answer.reply.status != OPCERT_OK) {
      return answer.death || answer.reply.status != OPCERT_UNSUPPORTED;
    }
    const worker::StepResult& result = answer.reply.steps[0];
    if (!result.shapes.empty() && !result.shapes[0].empty()) return true;
    compared_.actual = Unpack(trial_.stages.front().signature.outputs[0], result.outputs[0]);
    for (double& value : compared_.actual) value -= zero_;
    return !peer_.passes(setting_, compared_);
  }

 private:
  const Peer& peer_;
  Setting setting_;
  Trial trial_;
  Batch batch_;
  Compared compared_;
  double zero_ = 0;
};

// Names of variants, over the shapes that one peer covers.
struct Score {
  std::set<std::string> met;  // Its trigger held.
  std::set<std::string> theirs;
  std::set<std::string> ours;
};

struct Contest {
  std::vector<Peer> peers;
  std::vector<Score> scores = std::vector<Score>(peers.size());

  void Run(const Case& test, int64_t number, std::span<WorkerLink> links) {
    Trial trial(test);
    const std::string_view op = test.Definition().name;
    const Setting setting = SettingOf(trial.stages.front(), op, number);
    std::vector<std::optional<PeerTrial>> peer_trials(peers.size());
    for (WorkerLink& link : links) {
      const std::string& name = link.Target().name;
      std::optional<Outcome> outcome;
      for (size_t p = 0; p < peers.size() && Concerns(link.Target(), op); ++p) {
        Score& score = scores[p];
        const bool settled = score.theirs.contains(name) && score.ours.contains(name);
        if (settled || !peers[p].covers(setting)) continue;
        if (!outcome) outcome = Check(trial, link);
        if (outcome->verdict == Verdict::kUnsupported) break;
        score.met.insert(name);
        if (outcome->Failed()) score.ours.insert(name);
        if (score.theirs.contains(name)) continue;
        if (!peer_trials[p]) peer_trials[p].emplace(test, peers[p], setting);
        if (peer_trials[p]->Fails(link)) score.theirs.insert(name);
      }
    }
  }
};

// Without the upstream test's own outputs and tolerance, which are no part of opcert's rule.
Case UnderOurRule(Case test) {
  test.params.Reset("within");
  for (const TensorSpec& output : test.Describe().outputs)
    test.values.erase(std::string(output.name));
  return test;
}

// At most about `most` valid cases of each source, evenly spread, and of those every `step`th.
Contest Hold(const Suite& suite, int64_t most, int64_t step, const std::vector<Peer>& peers,
             const std::vector<Variant>& variants) {
  Contest contest{peers};
  std::vector<WorkerLink> links(variants.begin(), variants.end());
  int64_t number = 0;
  for (const Source& source : suite.sources) {
    if (!source.IsFor({})) continue;  // The peers bring their own data.
    const int64_t stride = (source.count + most - 1) / most * step;
    for (int64_t first = 0; first < source.count; first += source.block) {
      int64_t position = first;
      for (const Case& test : source.cases(first, std::min(source.block, source.count - first))) {
        if (Mix(position++) % stride == 0 && !test.ExpectsRefusal())
          contest.Run(UnderOurRule(test), number++, links);
      }
    }
  }
  return contest;
}

std::vector<std::string> Without(const std::set<std::string>& all,
                                 const std::set<std::string>& some) {
  std::vector<std::string> rest;
  std::set_difference(all.begin(), all.end(), some.begin(), some.end(), std::back_inserter(rest));
  return rest;
}

void Compare(const Plan& plan, const std::vector<Variant>& faults,
             const std::vector<Variant>& correct) {
  const Suite suite = LoadSuite(plan.suite, {static_cast<uint64_t>(plan.first_seed), plan.cases});
  std::vector<Peer> peers = Peers();
  std::erase_if(peers,
                [&](const Peer& peer) { return std::ranges::count(plan.rules, peer.name) == 0; });
  const Contest wrong = Hold(suite, plan.cases, 1, peers, faults);
  const Contest right = Hold(suite, plan.cases, kCorrectStep, peers, correct);
  std::set<std::string> declaring;
  for (const Variant& variant : correct) {
    if (!Info(variant, "declares").empty()) declaring.insert(variant.name);
  }
  fmt::print(
      "On the shapes of `{}`:\n\n| Rule and data | Faults met | It catches | opcert catches | "
      "Correct backends met | It rejects | Of those, declaring nothing | opcert rejects "
      "|\n|---|---|---|---|---|---|---|---|\n",
      plan.suite);
  std::string notes;
  for (size_t p = 0; p < wrong.peers.size(); ++p) {
    const std::string_view name = wrong.peers[p].name;
    const Score& f = wrong.scores[p];
    const Score& c = right.scores[p];
    fmt::print("| {} | {} | {} | {} | {} | {} | {} | {} |\n", name, f.met.size(), f.theirs.size(),
               f.ours.size(), c.met.size(), c.theirs.size(), Without(c.theirs, declaring).size(),
               c.ours.size());
    const auto note = [&](const char* verb, const std::vector<std::string>& names) {
      if (!names.empty()) notes += fmt::format("- {} {} {}\n", name, verb, fmt::join(names, ", "));
    };
    note("catches what opcert misses here:", Without(f.theirs, f.ours));
    if (!plan.verbose) continue;
    note("misses", Without(f.met, f.theirs));
    note("rejects, though they declare nothing,", Without(c.theirs, declaring));
    note("rejects", Without(c.theirs, {}));
  }
  fmt::print("\n{}\n", notes);
}

}  // namespace

bool MeasurePeers(const Plan& plan) {
  fmt::print("## Other projects' rules\n\n");
  std::vector<Variant> faults = plan.faults;
  // The peers' data knows the operands of the first sixteen ops alone.
  std::erase_if(faults, [](const Variant& fault) { return fault.backend != "faulty"; });
  std::vector<Variant> correct = plan.correct;
  std::erase_if(correct, [](const Variant& variant) { return variant.backend != "correct"; });
  // Guards, repeats and reuse find these, not a rule or its data.
  std::erase_if(faults, [](const Variant& fault) {
    const std::string of_class = Info(fault, "class");
    return of_class == "memory" || of_class == "races" || of_class == "reuse";
  });
  for (Variant& fault : faults) fault.hello.variant += "+triggered";
  Compare(plan, faults, correct);
  return true;
}

}  // namespace opcert::detection
