#include "generators/views/draw_views.h"

#include "generators/views/places.h"
#include "generators/views/view_keys.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using Kind = Viewable::Kind;

constexpr int kShapeAttempts = 40;
// A signature does not tell whether two tensors ever have one shape and type, and many never do.
constexpr int kAttemptsToAlias = 10;
constexpr int kViewAttempts = 6;
constexpr int kPercentOfOthers = 30;
// Each costs a system call and a page.
constexpr int64_t kMostDrawnFarSlices = 300;

ViewWord DrawWord(Views views, Dice& dice) {
  using enum ViewWord;
  if (views == Views::kFar) return dice.Pick({kFar31, kFar32});
  if (views == Views::kAny && dice.Chance(70)) {
    return dice.Weighted<ViewWord>(
        {{3, kStepped}, {4, kTransposed}, {2, kChannelsLast}, {2, kBroadcastLast}});
  }
  return dice.Weighted<ViewWord>(
      {{2, kOffset}, {4, kPadded}, {4, kSliced}, {3, kPermuted}, {2, kPacked}, {3, kBroadcast}});
}

bool IsAliased(Views views) { return views == Views::kAliased || views == Views::kAliasedOuter; }

std::string_view TensorOf(const Key& key) {
  return std::string_view(key.name).substr(kView.size());
}

// Describing an op may mean tracing it, so a case is described once for all the views it tries.
class Drawer {
 public:
  Drawer(Views views, Dice& dice, Case plain)
      : views_(views), dice_(dice), test_(std::move(plain)) {
    Describe();
  }

  std::optional<Case> Draw() {
    for (int attempt = 0; attempt < kViewAttempts; ++attempt) {
      for (const Key& key : ViewKeysOf(*test_.kind)) test_.params.Reset(key.name);
      if (IsAliased(views_)) DrawAliases();
      if (views_ != Views::kAliased) DrawStrides();
      if (std::ranges::all_of(runs_, [&](const Signature& run) { return Fits(run); })) return test_;
    }
    return std::nullopt;
  }

 private:
  void Describe() {
    runs_ = {test_.Describe()};
    if (const auto second = test_.SecondRun())
      runs_.push_back(test_.Definition().describe(*second));
  }

  // Keeps a change only if the views can then be.
  bool TrySet(const Key& key, std::string_view word) {
    if (!test_.params.IsDefault(key) || std::ranges::count(key.words, word) == 0) return false;
    test_.params.SetWord(key.name, word);
    try {
      for (const Signature& run : runs_) PlacesOf(*test_.kind, test_.params, run);
      return true;
    } catch (const InputError&) {
      test_.params.Reset(key.name);
      return false;
    }
  }

  const TensorSpec* Find(const Key& key) const {
    const Signature& run = runs_[0];
    for (size_t i = 0; i < run.inputs.size() + run.outputs.size(); ++i) {
      if (TensorAt(run, i).name == TensorOf(key)) return &TensorAt(run, i);
    }
    return nullptr;
  }

  void DrawStrides() {
    std::vector<const Key*> keys;
    for (const Key& key : ViewKeysOf(*test_.kind)) {
      const TensorSpec* spec = Find(key);
      if (spec && spec->layout != Layout::kNc4hw4 && Bits(spec->type) >= 8) keys.push_back(&key);
    }
    if (keys.empty()) return;
    // The first input matters most.
    const Key* chosen = keys[dice_.Chance(25) ? 0 : dice_.Between(0, std::ssize(keys) - 1)];
    const ViewWord word = DrawWord(views_, dice_);
    if (!TrySet(*chosen, Name(word))) return;
    // An engine's tensors are often all alike.
    const bool alike = word == ViewWord::kPacked || dice_.Chance(20);
    for (const Key* key : keys) {
      if (!dice_.Chance(alike ? 80 : kPercentOfOthers)) continue;
      TrySet(*key, Name(alike ? word : DrawWord(views_, dice_)));
    }
  }

  // Two tensors seldom have one shape by chance, where a key of the second's name gives its own.
  void MatchShape(const TensorSpec& spec, const TensorSpec& model) {
    const Key* key = test_.params.FindKey(spec.name);
    if (!key || key->kind != Key::Kind::kShape || spec.shape == model.shape) return;
    Case matched = test_;
    matched.params.Set(spec.name, model.shape);
    if (!Runnable(matched) || matched.Describe().work > 4 * runs_[0].work + 4096) return;
    test_ = std::move(matched);
    Describe();
  }

  void DrawAliases() {
    const OpGenerator& generator = test_.kind->generator;
    const std::span<const Key> keys = ViewKeysOf(*test_.kind);
    // Never both: an output over two inputs that are one is more than an engine asks for.
    const bool in_place = generator.works_in_place && dice_.Chance(70) &&
                          generator.works_in_place(test_.params, runs_[0]);
    for (size_t i = 0; i < keys.size(); ++i) {
      if ((generator.views[i].kind == Kind::kOutput) != in_place || dice_.Chance(25)) continue;
      const std::vector<std::string>& words = keys[i].words;
      const int64_t inputs =
          std::ranges::count_if(words, [](const std::string& word) { return !FindViewWord(word); });
      if (inputs == 0) continue;
      const std::string& input = words.end()[-dice_.Between(1, inputs)];
      const TensorSpec* spec = Find(keys[i]);
      const TensorSpec* model = runs_[0].FindInput(input);
      if (!spec || !model || spec->constant || spec->type != model->type) continue;
      MatchShape(TensorSpec(*spec), TensorSpec(*model));
      TrySet(keys[i], input);
    }
  }

  // Whether a run has what the sweep is for, and nothing that its backends may not accept.
  bool Fits(const Signature& run) const {
    const std::vector<Place> places = PlacesOf(*test_.kind, test_.params, run);
    bool strided = false;
    bool aliased = false;
    for (size_t i = 0; i < places.size(); ++i) {
      const TensorSpec& spec = TensorAt(run, i);
      const Place& place = places[i];
      aliased = aliased || place.same_as;
      if (!place.view) continue;
      strided = true;
      const size_t last = spec.layout == Layout::kNhwc ? 1 : spec.shape.size() - 1;
      if (views_ != Views::kAny && place.strides[last] != 1) return false;
      const auto outermost = std::max_element(place.strides.begin(), place.strides.end());
      if (place.far && spec.shape[outermost - place.strides.begin()] > kMostDrawnFarSlices) {
        return false;
      }
    }
    return (strided || views_ == Views::kAliased) && (aliased || !IsAliased(views_));
  }

  Views views_;
  Dice& dice_;
  Case test_;
  std::vector<Signature> runs_;
};

}  // namespace

bool TakesViews(const CaseKind& kind, Views views) {
  if (!IsAliased(views)) return !kind.generator.views.empty();
  const std::span<const Key> keys = ViewKeysOf(kind);
  for (size_t i = 0; i < keys.size(); ++i) {
    const bool possible =
        kind.generator.views[i].kind != Kind::kOutput || kind.generator.works_in_place;
    if (possible && !FindViewWord(keys[i].words.back())) return true;
  }
  return false;
}

std::optional<Case> DrawViews(const Case& plain, Views views, Dice& dice) {
  if (views == Views::kNone || plain.ExpectsRefusal()) return plain;
  return Drawer(views, dice, plain).Draw();
}

Case DrawViewCase(const CaseKind& kind, SweepMode mode, Views views, Budget budget, Dice& dice) {
  for (int attempt = 1;; ++attempt) {
    Case test = DrawCase(kind, mode, budget, dice);
    if (views == Views::kNone || test.ExpectsRefusal()) return test;
    if (std::optional<Case> viewed = Drawer(views, dice, test).Draw()) return *viewed;
    if (attempt == (kind.spec && IsAliased(views) ? kAttemptsToAlias : kShapeAttempts)) return test;
  }
}

}  // namespace opcert
