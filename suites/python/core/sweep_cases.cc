#include "suites/python/core/sweep_cases.h"

#include <bit>
#include <set>

#include "generators/draw/schedule.h"
#include "generators/views/view_keys.h"
#include "reference/spec/symbolic_op.h"
#include "suites/plan/view_sweeps.h"

namespace opcert::python {
namespace {

constexpr int64_t kDefaultCases = 200;
constexpr int64_t kCasesPerSpecial = 20;
// Judging an element takes about as long as this many multiply-adds.
constexpr int64_t kElementPrice = 400;
// For all the cases at the example's sizes: some seconds.
constexpr int64_t kExampleBudget = int64_t{1} << 33;
// The most telling come first, since a large example gets few.
constexpr std::array kExamplePatterns = {"normal", "small",    "broad",    "uniform",  "ints",
                                         "large",  "positive", "negative", "outliers", "offset",
                                         "wide",   "constant", "extremes", "zero_rows"};
constexpr int64_t kLeastFixedCases = 4;
constexpr int64_t kCasesPerView = 2;

int64_t Elements(const Signature& signature) {
  int64_t elements = signature.InputElements();
  for (const TensorSpec& output : signature.outputs) elements += ElementCount(output.shape);
  return elements;
}

// A second run keeps the shapes of the first.
void DropSecondShape(Case& test) {
  if (!test.SecondRun() || test.params.Has("reuse")) return;
  for (const Key& key : test.kind->keys) {
    if (key.name.starts_with(kThen)) test.params.Reset(key.name);
  }
  test.params.SetInt("rerun", 1);
}

void RunOnce(Case& test) {
  DropSecondShape(test);
  for (const char* key : {"repeat", "rerun", "reuse"}) test.params.Reset(key);
}

// What a compiler builds a version for. Triton looks at types, at whether an integer is 1 or a
// multiple of 16, and at a block size that is commonly the power of two above the last axis.
Shape Specialization(const Case& test, bool each_shape) {
  Shape traits;
  for (const TensorSpec& input : test.Describe().inputs) {
    traits.push_back(-1 - static_cast<int64_t>(input.type));
    for (const int64_t size : input.shape) {
      traits.push_back(each_shape ? size : size == 1 ? 1 : size % 16 == 0 ? 16 : 0);
    }
    traits.push_back(std::bit_width(static_cast<uint64_t>(input.shape.back() - 1)));
  }
  // Strides and addresses are looked at likewise.
  for (const Key& key : ViewKeysOf(*test.kind)) {
    const auto word = std::find(key.words.begin(), key.words.end(), test.params.Word(key.name));
    traits.push_back(word - key.words.begin());
  }
  return traits;
}

// A case that would ask too much takes the types and sizes of an earlier one, and keeps its data.
void Ration(const SweepOptions& options, size_t examples, std::vector<Case>& cases) {
  std::set<Shape> built;
  std::vector<const Case*> admitted;
  std::vector<Case*> refused;
  for (Case& test : cases) {
    DropSecondShape(test);
    const Shape traits = Specialization(test, options.each_shape_specializes);
    const bool room = options.specializations == 0 || std::ssize(built) < options.specializations;
    const bool small =
        options.largest_elements == 0 || Elements(test.Describe()) <= options.largest_elements;
    const bool example = &test < cases.data() + examples;
    if (!example && !(small && (room || built.contains(traits)))) {
      refused.push_back(&test);
      continue;
    }
    built.insert(traits);
    if (!example) admitted.push_back(&test);
  }
  for (size_t i = 0; i < refused.size() && !admitted.empty(); ++i) {
    const Params& model = admitted[i % admitted.size()]->params;
    for (const Key& key : refused[i]->Definition().keys) {
      refused[i]->params.Set(key.name, model[key.name]);
    }
    for (const Key& key : ViewKeysOf(*refused[i]->kind)) {
      refused[i]->params.Set(key.name, model[key.name]);
    }
  }
}

std::vector<Case> Draw(const CaseKind& kind, uint64_t seed, int64_t count,
                       Views views = Views::kNone) {
  std::vector<Case> cases;
  for (int64_t block = 0; std::ssize(cases) < count; ++block) {
    const int64_t size = std::min(kScheduleBlock, count - std::ssize(cases));
    std::ranges::move(
        ScheduleBlock({.kind = &kind, .seed = seed, .suite = "check", .views = views}, block, size),
        std::back_inserter(cases));
  }
  return cases;
}

// The sweeps that the kernel accepts share `count`, and take turns, so that a ration reaches each.
std::vector<Case> DrawViews(const CaseKind& kind, uint64_t seed, int64_t count,
                            const OptIns& accepted) {
  std::vector<ViewSweep> sweeps = ViewSweeps();
  std::erase_if(sweeps, [&](const ViewSweep& sweep) {
    return !accepted.AcceptsAll(sweep.features) || !TakesViews(kind, sweep.views);
  });
  int64_t total = 0;
  for (const ViewSweep& sweep : sweeps) total += sweep.percent;
  std::multimap<double, Case> by_turn;
  for (const ViewSweep& sweep : sweeps) {
    const int64_t share = (count * sweep.percent + total - 1) / total;
    double turn = 0;
    for (Case& test : Draw(kind, seed, share, sweep.views)) {
      by_turn.emplace(turn++ / static_cast<double>(share), std::move(test));
    }
  }
  std::vector<Case> cases;
  cases.reserve(by_turn.size());
  for (auto& entry : by_turn) cases.push_back(std::move(entry.second));
  return cases;
}

void SetExample(const SymbolicOp& op, const SweepOptions& options, Case& test) {
  Sizes sizes;
  for (const SizeSpec& size : op.NamedSizes()) {
    const auto given = options.example.find(size.name);
    sizes.values.push_back(size.AtMost(given == options.example.end() ? 1 : given->second));
  }
  op.SetSizes(sizes, test.params);
}

int64_t Affordable(const Case& test) {
  const Signature signature = test.Describe();
  const int64_t price = signature.work + kElementPrice * Elements(signature);
  return std::max<int64_t>(kExampleBudget / std::max<int64_t>(price, 1), 1);
}

int64_t AffordableExamples(const SymbolicOp& op, const SweepOptions& options,
                           const CaseKind& kind) {
  Case example(kind);
  SetExample(op, options, example);
  Validate(example);
  return Affordable(example);
}

// Fewer if even the smallest case is large, as with a module's weights.
int64_t DefaultCases(const SymbolicOp& op, const CaseKind& kind) {
  Case smallest(kind);
  SetExample(op, {}, smallest);
  return std::clamp(Affordable(smallest), kLeastFixedCases, kDefaultCases);
}

}  // namespace

std::vector<Case> SweepCases(const CaseKind& kind, const SweepOptions& options,
                             const OptIns& accepted) {
  const SymbolicOp op(*kind.spec);
  const auto single = [](const SizeSpec& size) { return size.values.size() == 1; };
  const bool fixed = std::ranges::all_of(op.NamedSizes(), single) && !op.Lead().batched;
  int64_t count = options.cases > 0 ? options.cases : DefaultCases(op, kind);
  int64_t examples = 0;
  if (fixed || !options.example.empty()) {
    const int64_t affordable = AffordableExamples(op, options, kind);
    examples = fixed ? count - count / kLeastFixedCases : std::min(affordable, (count + 3) / 4);
    examples = std::min(examples, std::ssize(kExamplePatterns));
  }
  std::vector<Case> cases = Draw(kind, options.seed, count);
  for (int64_t i = 0; i < examples; ++i) {
    Case test = cases[i];
    DropSecondShape(test);
    SetExample(op, options, test);
    test.params.SetWord("data", kExamplePatterns[i]);
    if (Runnable(test)) cases[i] = std::move(test);
  }
  // Even a short sweep runs something twice, and has each special value.
  DropSecondShape(cases[count / 2]);
  cases[count / 2].params.Reset("rerun");
  cases[count / 2].params.SetWord("reuse", "buffers");
  const int64_t specials = options.specials.empty() ? 0 : (count - 1) / kCasesPerSpecial + 1;
  for (int64_t i = 0; i < specials * std::ssize(options.specials) && 2 * (i + 1) <= count; ++i) {
    Case test = cases[count - 1 - i];
    test.params.SetWord("special", options.specials[i % options.specials.size()]);
    if (Runnable(test)) cases[count - 1 - i] = std::move(test);
  }
  std::vector<Case> views = DrawViews(kind, options.seed, (count + 1) / kCasesPerView, accepted);
  if (options.specializations > 0 || options.largest_elements > 0) {
    Ration(options, examples, cases);
    Ration(options, 0, views);
  }
  std::ranges::move(views, std::back_inserter(cases));
  for (Case& test : cases) {
    // Another run would double its memory, and the next case shows a cached result as well.
    if (!test.Describe().FitsWhole()) RunOnce(test);
  }
  return cases;
}

}  // namespace opcert::python
