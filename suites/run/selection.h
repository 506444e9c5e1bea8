// Which of a suite's cases a run takes, and which variants each goes to.
#pragma once

#include <string>
#include <vector>

#include "suites/run/lacked_ops.h"
#include "suites/run/run.h"

namespace opcert {

class CaseSelection {
 public:
  // Both must outlive it.
  CaseSelection(const std::vector<Variant>& variants, const RunOptions& options)
      : variants_(variants), options_(options) {}

  // From now on a variant gets one generated case of an op that it lacks, so that the report can
  // say so, and none of one that it stumbles on, unless --op chose it. Returns a note for each
  // variant that stumbles. Throws as WorkerLink does.
  std::vector<std::string> SkipLackedOps(const std::vector<const Source*>& sources, int64_t jobs);

  // By --op and --type.
  bool Admits(const Source& source) const;
  bool Admits(const Case& test) const;
  // Whether this shard's sample has the case, and some variant takes it. `index` is the suite's.
  bool Has(const Source& source, int64_t position, int64_t index) const;
  bool Takes(const Variant& variant, const Source& source, int64_t position) const;
  // How many of the source's cases some variant takes. They are its first.
  int64_t Taken(const Source& source) const;

 private:
  bool AnyTakes(const Source& source, int64_t position) const;

  const std::vector<Variant>& variants_;
  const RunOptions& options_;
  Lacks lacks_;
};

}  // namespace opcert
