#include "backends/adapter/plugin.h"
#include "backends/calibration/session.h"

const opcert_backend* opcert_backend_entry() {
  using namespace opcert::calibration;
  static const opcert_backend kTable =
      opcert::adapter::Plugin<Session<CorrectVariants, true>>::Table("correct");
  return &kTable;
}
