#include <bit>

#include "backends/worker/serve.h"
#include "suites/python/core/bindings.h"

namespace opcert::python {
namespace {

// A loader takes no argument of ours, and a worker serves one backend.
const opcert_backend* served = nullptr;

}  // namespace

void BindWorker(nb::module_& module) {
  nb::class_<worker::Channel>(module, "Channel")
      .def("report_busy", [](const worker::Channel& channel) { worker::ReportBusy(channel); })
      .def(
          "serve",
          [](const worker::Channel& channel, uintptr_t backend) {
            served = std::bit_cast<const opcert_backend*>(backend);
            worker::Serve(channel, [](const char* /*plugin*/) { return served; });
          },
          nb::call_guard<nb::gil_scoped_release>());
  module.def("split_off_backend", [] {
    PyOS_BeforeFork();
    const worker::Channel channel = worker::SplitOffBackend();
    PyOS_AfterFork_Child();
    return channel;
  });
}

}  // namespace opcert::python
