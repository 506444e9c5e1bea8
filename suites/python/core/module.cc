#include "reference/input_error.h"
#include "suites/python/core/bindings.h"
#include "suites/runner/variant.h"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's signature.
NB_MODULE(opcert_core, module) {
  using namespace opcert;  // NOLINT(google-build-using-namespace)
  // Programs that a cache still holds at exit are no leak.
  nanobind::set_leak_warnings(false);
  const nanobind::exception<InputError> bad_input(module, "InputError", PyExc_ValueError);
  const nanobind::exception<BackendUnavailable> unavailable(module, "UnavailableError",
                                                            PyExc_RuntimeError);
  python::BindPrograms(module);
  python::BindChecks(module);
  python::BindWorker(module);
}
