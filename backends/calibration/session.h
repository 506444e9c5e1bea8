// Runs a table of variants as a backend.
//
// A+B+C activates several. The word `triggered` among them answers `unsupported` wherever none
// applies; without it, a faulty variant computes the right result outside its trigger. The
// variant `undeclared` leaves out all that the others would declare.
#pragma once

#include <memory>
#include <string_view>

#include "backends/calibration/variant.h"

namespace opcert::calibration {

// What a session remembers from one op to the next.
struct History {
  uint64_t runs = 0;
  std::shared_ptr<const Job> last;
};

class Kernel {
 public:
  Kernel(std::vector<const Variant*> variants, bool only_triggered, History& history)
      : variants_(std::move(variants)), only_triggered_(only_triggered), history_(history) {}

  // Keeps the last run, which faults of reuse draw on.
  void Reshape(const kernels::Problem& /*problem*/, const opcert_call& /*call*/) {}
  void Run(const kernels::Problem& problem, const opcert_call& call);

 private:
  std::vector<const Variant*> variants_;
  bool only_triggered_;
  History& history_;
  std::shared_ptr<const Job> earlier_;
};

class Selection {
 public:
  Selection(opcert_host& host, const Variants& table, std::string_view names, bool only_triggered);

  std::unique_ptr<Kernel> Create(const kernels::Problem& problem, const opcert_call& call);

 private:
  Variants active_;
  bool only_triggered_;
  History history_;
};

template <Variants (*kTable)(), bool kOnlyTriggered>
struct Session : Selection {
  Session(opcert_host& host, std::string_view names)
      : Selection(host, kTable(), names, kOnlyTriggered) {}

  static void ListVariants(opcert_host& host) {
    for (const Variant& variant : kTable()) host.add_variant(&host, variant.name, nullptr);
  }
};

}  // namespace opcert::calibration
