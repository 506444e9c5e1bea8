#include <fmt/core.h>

#include <array>
#include <atomic>

#include "generators/case/case_line.h"
#include "generators/data/random.h"
#include "suites/detection/detection.h"
#include "suites/detection/sweep.h"
#include "suites/runner/catalog.h"
#include "suites/runner/judge.h"
#include "suites/runner/parallel.h"

namespace opcert::detection {
namespace {

constexpr int64_t kRows = 4096;
constexpr int64_t kColumns = 14336;

struct Damage {
  const char* name;
  int64_t side;
  // What an element becomes. `other` is a right one from elsewhere.
  float (*apply)(float right, float other);
};

constexpr std::array<Damage, 4> kDamages = {{
    {"A 16x16 tile of zeros", 16, [](float, float) { return 0.0F; }},
    {"A 16x16 tile that holds another's values", 16, [](float, float other) { return other; }},
    {"A 16x16 tile that is 1% too large", 16, [](float right, float) { return right * 1.01F; }},
    {"One element that holds another's value", 1, [](float, float other) { return other; }},
}};

// Judges the answer with the damage at a random place, and then mends it.
bool Caught(const Damage& damage, Trial& trial, const Claims& claims, Answer& answer,
            Random& random) {
  auto* y = reinterpret_cast<float*>(answer.reply.steps.at(0).outputs.at(0).data());
  const int64_t row = random.Between(0, kRows - damage.side);
  const int64_t column = random.Between(0, kColumns - damage.side);
  std::vector<std::pair<int64_t, float>> before;
  for (int64_t i = 0; i < damage.side * damage.side; ++i) {
    const int64_t at = (row + i / damage.side) * kColumns + column + i % damage.side;
    before.emplace_back(at, y[at]);
    y[at] = damage.apply(y[at], y[(at + kRows / 2 * kColumns) % (kRows * kColumns)]);
  }
  const Outcome outcome = Judge(trial, claims, answer);
  for (const auto& [at, right] : before) y[at] = right;
  return outcome.Failed() && !outcome.statistical;
}

}  // namespace

bool MeasureLarge(const Plan& plan) {
  const std::string line = fmt::format("matmul x={0}x{0} w={0}x{1}", kRows, kColumns);
  fmt::print("## Large outputs\n\n`{}` on `cpu`\n\n", line);
  const Variant variant = OpenBackend("cpu", {.in_process = true}).at(0);
  std::atomic<int64_t> passed = 0;
  std::array<std::atomic<int64_t>, kDamages.size()> caught = {};
  ParallelFor(plan.jobs, plan.seeds, [&](int64_t i) {
    const int64_t seed = plan.first_seed + i;
    Trial trial(ParseCase(fmt::format("{} seed={}", line, seed)), {.spare_bytes = 1 << 27});
    Answer answer = WorkerLink(variant).Run(trial);
    if (Judge(trial, variant.claims, answer).verdict != Verdict::kPass) return;
    ++passed;
    Random random(seed, "damage");
    for (size_t d = 0; d < kDamages.size(); ++d) {
      caught[d] += Caught(kDamages[d], trial, variant.claims, answer, random);
    }
  });
  fmt::print("| Output | Seeds |\n|---|---|\n| As computed, passes | {} |\n",
             Share(passed, plan.seeds));
  for (size_t d = 0; d < kDamages.size(); ++d) {
    fmt::print("| {}, fails | {} |\n", kDamages[d].name, Share(caught[d], plan.seeds));
  }
  return passed == plan.seeds && 100 * caught[0] >= 99 * plan.seeds;
}

}  // namespace opcert::detection
