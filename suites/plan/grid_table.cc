#include <fmt/core.h>

#include "generators/case/case_line.h"
#include "suites/plan/grid_axis.h"
#include "suites/plan/suite_file.h"
#include "suites/report/text.h"

namespace opcert {
namespace {

constexpr int64_t kMostPoints = 2'000'000;
constexpr size_t kMostAxes = 64;
constexpr size_t kMostCharacters = 500'000'000;

struct Grid {
  std::vector<GridAxis> axes;
  std::vector<Expression> conditions;
  GridText line;
};

// Visits a grid's points, the last axis fastest, and keeps the lines of those that can run.
class Walk {
 public:
  explicit Walk(const Grid& grid) : grid_(grid), point_(grid.axes) { Descend(0); }

  std::vector<std::string> lines;
  int64_t excluded = 0;
  int64_t invalid = 0;
  std::string first_complaint;

 private:
  void Descend(size_t depth) {
    // Counted at every depth, since empty inner ranges would let a huge outer one run on.
    if (++steps_[depth] > kMostPoints) {
      throw InputError(fmt::format("a grid may have {} points", kMostPoints));
    }
    if (depth == grid_.axes.size()) return Visit();
    const GridAxis& axis = grid_.axes[depth];
    for (const GridText& text : axis.texts) {
      point_.values[depth].text = Expand(text);
      Descend(depth + 1);
    }
    for (const GridAxis::Range& range : axis.ranges) {
      const int64_t last = point_.Evaluate(range.last);
      const int64_t step = point_.Evaluate(range.step);
      if (step < 1) throw InputError(fmt::format("the step of {} must be positive", axis.name));
      for (int64_t value = point_.Evaluate(range.first); value <= last; value += step) {
        point_.values[depth].number = value;
        Descend(depth + 1);
      }
    }
  }

  std::string Expand(const GridText& text) {
    std::string expanded = text(point_);
    characters_ += expanded.size();
    if (characters_ <= kMostCharacters) return expanded;
    throw InputError(fmt::format("a grid's texts may have {} characters in all", kMostCharacters));
  }

  void Visit() {
    const auto holds = [&](const Expression& condition) { return IsTrue(condition(point_)); };
    if (!std::all_of(grid_.conditions.begin(), grid_.conditions.end(), holds)) {
      ++excluded;
      return;
    }
    std::string line = Expand(grid_.line);
    try {
      // Only a broken rule of the op drops a point. Validate throws for any other mistake.
      Case test = ParseUnchecked(line);
      if (!HasRequiredKeys(test)) Validate(test);
      if (Runnable(test)) return lines.push_back(std::move(line));
      const Signature signature = test.Describe();
      if (signature.Valid() != test.ExpectsRefusal()) Validate(test);
      if (invalid++ > 0) return;
      first_complaint = (signature.Valid() ? "no rule is broken" : signature.complaint) + ", in " +
                        Abridged(line);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, in {}", Abridged(error.what()), Abridged(line)));
    }
  }

  static bool HasRequiredKeys(const Case& test) {
    return std::none_of(test.kind->keys.begin(), test.kind->keys.end(),
                        [&](const Key& key) { return key.required && test.params.IsDefault(key); });
  }

  const Grid& grid_;
  GridPoint point_;
  size_t characters_ = 0;
  std::array<int64_t, kMostAxes + 1> steps_{};
};

// Every line with every ending. Cases are parsed when they are asked for.
struct GridCases {
  int64_t Count() const { return std::ssize(lines) * std::ssize(endings); }

  Case At(int64_t index) const {
    const std::string line = lines[index / endings.size()] + " " + endings[index % endings.size()];
    try {
      return ParseCase(line);
    } catch (const InputError& error) {
      throw LocatedError(place, fmt::format("{}, in {}", Abridged(error.what()), Abridged(line)));
    }
  }

  std::vector<std::string> lines;
  std::vector<std::string> endings;
  toml::source_region place;
};

Grid ParseGrid(const toml::table& table) {
  Grid grid;
  ForEachText(table, "axes", [&](const std::string& axis) {
    if (grid.axes.size() == kMostAxes) {
      throw InputError(fmt::format("a grid may have {} axes", kMostAxes));
    }
    grid.axes.push_back(ParseGridAxis(axis, grid.axes));
  });
  ForEachText(table, "where", [&](const std::string& condition) {
    grid.conditions.push_back(ParseExpression(condition, GridScope(grid.axes)));
  });
  if (!table.contains("case")) throw InputError("a grid needs the key case");
  const std::string line = TextIn(table, "case", "");
  grid.line = ParseGridText(line.substr(0, line.find('#')), grid.axes);
  return grid;
}

}  // namespace

void ReadGrid(const toml::table& table, const std::string& name, const SuiteOptions& /*options*/,
              Suite& suite) {
  CheckKeys(table, {"name", "axes", "where", "case", "each"});
  const Grid grid = ParseGrid(table);
  Walk walk(grid);
  if (walk.lines.empty()) {
    throw InputError("the grid keeps no point" +
                     (walk.invalid > 0 ? ": " + walk.first_complaint : ""));
  }
  const auto kept_cases =
      std::make_shared<GridCases>(GridCases{std::move(walk.lines), {}, table.source()});
  ForEachText(table, "each", [&](const std::string& keys) { kept_cases->endings.push_back(keys); });
  if (kept_cases->endings.empty()) kept_cases->endings.emplace_back();
  // Finds a mistyped ending now, not in the middle of a run.
  for (int64_t i = 0; i < std::ssize(kept_cases->endings); ++i) kept_cases->At(i);

  if (walk.excluded + walk.invalid > 0) {
    const int64_t kept = std::ssize(kept_cases->lines);
    suite.notes.push_back(fmt::format(
        "{}, {}: {} points, of which {} fail a condition and {} are invalid; {} kept", name,
        TextIn(table, "name", fmt::format("grid at line {}", table.source().begin.line)),
        kept + walk.excluded + walk.invalid, walk.excluded, walk.invalid, kept));
  }
  // A small grid may hold huge cases, which should spread over the jobs.
  suite.sources.push_back({.count = kept_cases->Count(),
                           .block = std::clamp<int64_t>(kept_cases->Count() / 64, 1, 64),
                           .cases = [kept_cases](int64_t first, int64_t count) {
                             std::vector<Case> cases;
                             cases.reserve(count);
                             while (count-- > 0) cases.push_back(kept_cases->At(first++));
                             return cases;
                           }});
}

}  // namespace opcert
