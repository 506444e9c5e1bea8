#include "generators/draw/near.h"
#include "suites/plan/constrain.h"
#include "suites/plan/suite_file.h"

namespace opcert {
namespace {

// All are held in memory.
constexpr int64_t kMostCentres = 2'000'000;

}  // namespace

void ReadNear(const toml::table& table, const std::string& /*name*/, const SuiteOptions& options,
              Suite& suite) {
  CheckKeys(table, {"cases"});
  if (ListedCount(suite) > kMostCentres) {
    throw InputError(
        fmt::format("[[near]] may follow {} cases, not {}", kMostCentres, ListedCount(suite)));
  }
  const auto centres = std::make_shared<std::vector<Case>>();
  for (const Source& source : suite.sources) {
    if (source.generated) continue;
    for (int64_t first = 0; first < source.count; first += source.block) {
      for (Case& test : source.cases(first, std::min(source.block, source.count - first))) {
        if (!test.ExpectsRefusal() && source.where.Admit(test)) centres->push_back(std::move(test));
      }
    }
  }
  if (centres->empty()) throw InputError("[[near]] needs valid cases, listed or included");
  // Real layers are large, so each is a block of its own.
  suite.sources.push_back({.count = options.cases.value_or(CountIn(table, "cases", 200)),
                           .generated = true,
                           .cases = [centres, seed = options.seed](int64_t index, int64_t) {
                             const Case& centre = (*centres)[index % centres->size()];
                             return std::vector{DrawNear(centre, seed, index)};
                           }});
  RepairUnderConstraints(suite.sources.back());
}

}  // namespace opcert
