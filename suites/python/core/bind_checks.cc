#include <bit>
#include <thread>

#include "reference/primitives/movement/view.h"
#include "reference/primitives/source.h"
#include "reference/program/node.h"
#include "reference/tensor/layout.h"
#include "suites/python/core/bindings.h"
#include "suites/python/core/one_result.h"
#include "suites/python/core/sweep.h"
#include "suites/report/formats/json_report.h"
#include "suites/report/html/report_page.h"
#include "suites/report/wording/terminal_report.h"
#include "suites/runner/interrupt.h"

namespace opcert::python {
namespace {

// A string is the reason why the reference refuses these inputs.
using Definition = std::function<std::variant<std::string, Outputs>(const Outputs& inputs,
                                                                    const Scalars& scalars)>;

// What Python raised in the middle of a check, such as KeyboardInterrupt. The poll takes no
// argument, so it is global; the package runs one check at a time.
struct {
  std::atomic<bool> stopped;
  std::exception_ptr reason;
  std::thread::id caller;
} python_stop;

void StopFor(std::exception_ptr reason) {
  if (!python_stop.stopped.exchange(true)) python_stop.reason = std::move(reason);
}

bool Poll() {
  if (!python_stop.stopped && std::this_thread::get_id() == python_stop.caller) {
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) StopFor(std::make_exception_ptr(nb::python_error()));
  }
  return python_stop.stopped;
}

// Runs `work` without the interpreter's lock, and stops it when a signal handler raises.
template <class Work>
auto Interruptibly(const Work& work) {
  python_stop.stopped = false;
  python_stop.caller = std::this_thread::get_id();
  PollForInterrupts(Poll);
  try {
    const nb::gil_scoped_release unlock;
    return work();
  } catch (...) {
    if (python_stop.reason) std::rethrow_exception(std::exchange(python_stop.reason, nullptr));
    throw;
  }
}

Outputs Define(const Definition& definition, const OpArguments& arguments) {
  if (python_stop.stopped) throw Interrupted();
  Outputs inputs;
  for (const auto& [name, value] : arguments.inputs) inputs.push_back(value);
  try {
    auto result = definition(inputs, ScalarsOf(arguments.scalars));
    if (const auto* refusal = std::get_if<std::string>(&result)) throw InputError(*refusal);
    return std::get<Outputs>(std::move(result));
  } catch (const nb::python_error&) {
    StopFor(std::current_exception());
    throw Interrupted();
  }
}

template <class T>
T Field(nb::handle object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

AttributeSpec AttributeOf(nb::handle scalar) {
  auto name = Field<std::string>(scalar, "name");
  const auto fallback = Field<double>(scalar, "default");
  const auto low = Field<double>(scalar, "low");
  const auto high = Field<double>(scalar, "high");
  if (Field<std::string>(scalar, "kind") == "float")
    return RealAttribute(name, fallback, low, high);
  return IntAttribute(name, std::llround(fallback), std::llround(low), std::llround(high));
}

OpSpec SpecOf(nb::handle op) {
  using Names = std::vector<std::string>;
  OpSpec spec = {.name = Field<std::string>(op, "name"),
                 .outputs = Field<Names>(op, "outputs"),
                 .derived_inputs = Field<Names>(op, "derived_inputs"),
                 .dense = Field<Names>(op, "dense"),
                 .overwritten = Field<Names>(op, "overwritten"),
                 .define = std::bind_front(Define, Field<Definition>(op, "define"))};
  for (auto& [name, text] : Field<std::vector<std::pair<std::string, std::string>>>(op, "inputs")) {
    spec.inputs.push_back({std::move(name), std::move(text)});
  }
  for (const auto& [name, types] : Field<std::map<std::string, Names>>(op, "types")) {
    spec.types.push_back({name, types});
  }
  for (const nb::handle size : nb::iter(op.attr("sizes"))) {
    spec.sizes.push_back({Field<std::string>(size, "name"), Field<int64_t>(size, "low"),
                          Field<int64_t>(size, "high"), Field<int64_t>(size, "multiple"),
                          Field<Shape>(size, "values")});
  }
  for (const nb::handle scalar : nb::iter(op.attr("scalars"))) {
    spec.attributes.push_back(AttributeOf(scalar));
  }
  return spec;
}

// In this process, the plugin's "path" is the address of its table.
const opcert_backend* LoadFromAddress(const char* plugin) {
  return std::bit_cast<const opcert_backend*>(static_cast<uintptr_t>(std::stoull(plugin)));
}

using Lines = std::vector<std::string>;

Variant VariantOf(nb::handle given) {
  Variant variant;
  variant.backend = Field<std::string>(given, "kernel");
  variant.name = variant.hello.variant = "default";
  variant.command = Field<Lines>(given, "command");
  variant.load = LoadFromAddress;
  variant.hello.plugin = std::to_string(Field<uintptr_t>(given, "backend_address"));
  variant.timeout_seconds = Field<double>(given, "timeout");
  return variant;
}

SweepOptions OptionsOf(nb::handle given) {
  return {.cases = Field<int64_t>(given, "cases"),
          .seed = Field<uint64_t>(given, "seed"),
          .example = Field<std::map<std::string, int64_t>>(given, "example"),
          .specializations = Field<int64_t>(given, "specializations"),
          .each_shape_specializes = Field<bool>(given, "each_shape_specializes"),
          .largest_elements = Field<int64_t>(given, "largest_elements"),
          .specials = Field<Lines>(given, "specials")};
}

nb::tuple Sweep(nb::handle given) {
  SweepRequest request = {
      .options = OptionsOf(given),
      .variant = VariantOf(given),
      .probes_views = Field<bool>(given, "probes_views"),
      .earlier = Field<Lines>(given, "earlier"),
      .shrink_seconds = Field<double>(given, "shrink_seconds"),
      .notes = Field<Lines>(given, "notes"),
      .prepare_folder = Field<decltype(SweepRequest::prepare_folder)>(given, "prepare_folder")};
  request.accepted.Add(Field<std::string>(given, "accepts"));
  for (const nb::handle op : nb::iter(given.attr("ops"))) request.ops.push_back(SpecOf(op));
  const Report report = Interruptibly([&] { return RunSweep(std::move(request)); });
  return nb::make_tuple(ReportJson(report), ReportText(report, false), ReportHtml(report));
}

std::pair<std::string_view, std::string> JudgeOne(
    const std::string& name, const std::vector<std::pair<Value, Bytes>>& inputs,
    const std::vector<std::string>& outputs, Outputs program, const std::vector<Bytes>& actual,
    const std::map<std::string, std::string>& declarations, const std::string& folder,
    int64_t jobs) {
  const auto checked = [](const Value& value, const Bytes& bytes) {
    const int64_t wanted = StoredBytes({.type = value.type(), .shape = value.shape()});
    Check(static_cast<int64_t>(bytes.size()) == wanted, "a tensor has {} bytes in place of {}",
          bytes.size(), wanted);
    return ViewOf(bytes);
  };
  const Finding finding = Interruptibly([&] {
    Inputs given;
    for (const auto& [value, bytes] : inputs) {
      const TensorSpec spec = {InputName(*value.get()), value.type(), value.shape()};
      const auto read = [spec, stored = checked(value, bytes)](int64_t first,
                                                               std::span<double> out) {
        UnpackPart(spec, stored, first, out);
      };
      given.tensors.push_back({spec, {}, read});
    }
    std::vector<std::string_view> results;
    for (Value& result : program) {
      if (result.rank() == 0) result = Reshape(result, {1});
      results.push_back(checked(result, actual.at(results.size())));
    }
    const StoredOp op = {name, StoredInputs(given), outputs, program, declarations};
    return JudgeResult(op, given, results, folder, jobs);
  });
  return {Name(finding.verdict), finding.text};
}

}  // namespace

void BindChecks(nb::module_& module) {
  nb::class_<RunDetails>(module, "Run")
      .def_ro("numbers", &RunDetails::numbers)
      .def_ro("poison", &RunDetails::poison)
      .def_ro("views", &RunDetails::views)
      .def_ro("same_memory", &RunDetails::same_memory);
  module.attr("MOST_ELEMENTS") = kMaxElements;
  module.def("sweep", Sweep);
  module.def("judge", JudgeOne);
  module.def("stop", [](const nb::object& exception) {
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    StopFor(std::make_exception_ptr(nb::python_error()));
  });
  module.def("is_arithmetic", [](const std::string& name, const std::string& value) {
    // It may name the sizes of an op that is not registered yet.
    if (DeclaresConstraint(name)) return false;
    Claims claims;
    claims.Add({{name, value}});
    return claims.arithmetic != Declarations();
  });
}

}  // namespace opcert::python
