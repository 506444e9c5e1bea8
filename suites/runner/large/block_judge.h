// Judges one output that is too large to hold in f64 at once. Each region is a stage of its own,
// and is judged as any output is. If the regions are only a sample, the scan and the projections
// look at every element, and name more.
#pragma once

#include <mutex>

#include "suites/runner/judge.h"
#include "suites/runner/large/projection.h"
#include "suites/runner/large/sample.h"

namespace opcert {

class BlockJudge {
 public:
  BlockJudge(Stage& stage, size_t output);

  // `discernment` gets what the regions can tell together.
  Outcome Judge(const Declarations& declared, std::string_view bytes, Evidence* evidence,
                Discernment& discernment);
  Discernment Discern(const Declarations& declared);
  void ForgetAllowances();

 private:
  struct Region {
    Box box;
    bool suspect = false;  // It was chosen for its errors, which would mislead a statistic.

    auto operator<=>(const Region&) const = default;  // NOLINT(modernize-use-nullptr)
  };
  // The oracle's answer for a region, without the program's other values.
  struct Known {
    std::vector<double> expected;
    Tolerance tolerance;
    Discernment discernment;
  };
  // Of the variants of a backend, most declare the same.
  struct Memory {
    Declarations declared;
    std::map<Region, std::shared_ptr<const Known>> known;
    int64_t bytes = 0;
  };
  struct Finding;
  struct Confirmed;

  std::shared_ptr<const Known> Recall(const Region& region, const Declarations& declared);
  void MakeRoomFor(const Declarations& declared);
  std::vector<Region> Suspects(const StoredOutput& output, std::string& covered);
  std::vector<Finding> MeasureAll(const std::vector<Region>& regions, const Declarations& declared,
                                  const StoredOutput& output);
  Confirmed JudgeAlone(const Region& region, const Declarations& declared,
                       const StoredOutput& output) const;
  std::optional<Confirmed> ConfirmAlarms(std::vector<Finding>& findings,
                                         const Declarations& declared,
                                         const StoredOutput& output) const;
  void Complete(Confirmed& failure, const std::vector<Finding>& findings) const;
  Discernment Together(const std::vector<Finding>& findings) const;

  Stage& stage_;
  size_t output_;
  const TensorSpec& spec_;
  Tiling blocks_;
  RegionPlan plan_;
  std::optional<std::optional<Projection>> projection_;  // Once it has been asked for.
  std::mutex mutex_;
  std::list<Memory> memories_;  // The latest first.
};

}  // namespace opcert
