#include "suites/exchange/case_folder.h"

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/shrink/shrink.h"
#include "reference/input_error.h"
#include "reference/program/file.h"
#include "reference/tensor/encoding.h"
#include "reference/tensor/layout.h"
#include "suites/exchange/npy.h"
#include "suites/exchange/stored_op.h"
#include "suites/exchange/views_file.h"
#include "suites/plan/suite.h"
#include "suites/report/files.h"
#include "suites/report/text.h"
#include "suites/runner/trial.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

fs::path FileOf(const fs::path& folder, std::string_view prefix, std::string_view tensor) {
  return folder / fmt::format("{}{}.npy", prefix, tensor);
}

Array Stored(const TensorSpec& spec, std::span<const double> values) {
  return {StoredShape(spec), ToStoredOrder(spec, values)};
}

bool SameValues(const std::vector<double>& a, const std::vector<double>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

Case LoadFolder(const fs::path& folder) {
  if (const std::optional<StoredOp> op = ReadStoredOp(folder)) Register(SpecOf(*op));
  const std::vector<Case> lines = ReadCaseLines(folder / "case.txt");
  if (lines.size() != 1) {
    throw InputError(
        fmt::format("{} must hold one case, not {}", (folder / "case.txt").string(), lines.size()));
  }
  Case test = lines[0];
  const Signature signature = test.Describe();
  if (!signature.Valid()) return test;
  for (const Tensor& input : MakeInputs(test, signature).tensors) {
    const fs::path path = FileOf(folder, "", input.name);
    if (!fs::exists(path)) continue;
    std::vector<double> values = ReadTensor(path, input);
    if (!SameValues(values, input.All())) test.values[std::string(input.name)] = std::move(values);
  }
  for (const TensorSpec& output : signature.outputs) {
    const fs::path path = FileOf(folder, "golden_", output.name);
    if (fs::exists(path)) test.values[std::string(output.name)] = ReadTensor(path, output);
  }
  Validate(test);
  return test;
}

}  // namespace

std::vector<double> ReadTensor(const fs::path& path, const TensorSpec& spec) {
  Array array = ReadNpy(path);
  const char kind = array.dtype[0];
  const int bits = 8 * (array.dtype[1] - '0');
  const bool raw = kind == 'V' || array.dtype == "f1";
  const bool fits = bits == std::max(Bits(spec.type), 8);
  // NumPy lacks most narrow floats, so they often travel as a view of their bits.
  const bool as_bits = IsFloat(spec.type) ? bits <= 16 && (raw || kind == 'u' || kind == 'i')
                                          : raw && Bits(spec.type) < 8;
  if (fits && as_bits) {
    const int64_t mask = (int64_t{1} << Bits(spec.type)) - 1;
    for (double& value : array.values) {
      value = Decode(spec.type, static_cast<int64_t>(value) & mask);
    }
    Complain(fmt::format("{} has the dtype {}, and is read as the bits of {} values", path.string(),
                         array.dtype, Name(spec.type)));
  } else if (raw) {
    throw InputError(fmt::format("{} holds raw {}-bit words, but {} is {}", path.string(), bits,
                                 spec.name, Name(spec.type)));
  }
  const Shape shape = StoredShape(spec);
  if (array.shape != shape && !(array.shape.empty() && shape == Shape{1})) {
    throw InputError(fmt::format(
        "{} has the shape {}, but {} has the shape {} in this case's layout", path.string(),
        array.shape.empty() ? "()" : ShapeText(array.shape), spec.name, ShapeText(shape)));
  }
  return ToLogicalOrder(spec, array.values);
}

Case LoadCase(const std::string& line_or_folder) {
  std::error_code ignored;
  if (fs::is_directory(line_or_folder, ignored)) return LoadFolder(line_or_folder);
  if (line_or_folder.find('/') != std::string::npos &&
      line_or_folder.find('=') == std::string::npos) {
    throw InputError(line_or_folder + " is neither a folder nor a case line");
  }
  return ParseCase(line_or_folder);
}

void ExportCase(const Case& test, const Declarations& declared, const fs::path& folder) {
  if (test.ExpectsRefusal()) throw InputError("an invalid case has no tensors to export");
  Stage stage(test, nullptr);
  const std::vector<Tolerance>& tolerances = stage.Allow(declared).tolerances;
  MakeDirectories(folder);
  for (const Tensor& input : stage.inputs.tensors) {
    WriteNpy(FileOf(folder, "", input.name), Stored(input, input.All()), input.type);
  }
  for (size_t output = 0; output < tolerances.size(); ++output) {
    const TensorSpec& spec = stage.signature.outputs[output];
    const std::span<const double> expected = stage.Expected().Values()[output];
    std::vector<double> radius(expected.size());
    for (size_t i = 0; i < radius.size(); ++i) {
      const Interval& allowed = tolerances[output].allowed[i];
      radius[i] = std::max(allowed.high - expected[i], expected[i] - allowed.low);
      if (allowed.IsAnyFinite() || allowed.ReachesNan()) radius[i] = kInfinity;
      if (std::isnan(radius[i])) radius[i] = allowed.IsAnything() ? kInfinity : 0;
    }
    const auto write = [&](const std::string& suffix) {
      WriteFloat64Npy(FileOf(folder, "expected", suffix), Stored(spec, expected));
      WriteFloat64Npy(FileOf(folder, "tolerance", suffix), Stored(spec, radius));
    };
    if (tolerances.size() > 1) write(fmt::format("_{}", spec.name));
    // Every folder has the plain names, and released scripts read the first output from them.
    if (output == 0) write("");
  }
  WriteFile(folder / "program.json", ProgramText(stage.Expected().Results()));
  WriteViews(test, folder);
  // Long inputs are in their files.
  Case line = test;
  std::erase_if(line.values, [&](const auto& entry) {
    return stage.inputs.Find(entry.first) && std::ssize(entry.second) > kMaxInlineElements;
  });
  WriteFile(folder / "case.txt", CaseLine(line) + "\n");
}

void ExportStoredCase(const StoredOp& op, const Inputs& inputs,
                      std::span<const std::vector<double>> actual, const fs::path& folder) {
  const TemporaryOp registered(SpecOf(op));
  const Case test = CaseOf(registered.kind, inputs);
  ExportCase(test, op.Declared(), folder);
  WriteStoredOp(op, folder);
  const Signature signature = test.Describe();
  for (size_t i = 0; i < actual.size(); ++i) {
    const TensorSpec& spec = signature.outputs[i];
    WriteNpy(FileOf(folder, "actual_", spec.name), Stored(spec, actual[i]), spec.type);
  }
}

}  // namespace opcert
