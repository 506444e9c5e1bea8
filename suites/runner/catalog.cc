#include "suites/runner/catalog.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "reference/input_error.h"
#include "suites/report/text.h"
#include "suites/runner/installation.h"
#include "suites/runner/link/worker_link.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPythonPortSuffix = "_port";
constexpr std::string_view kOnRequest = "info.on_request";

// The backends that are built only where their libraries are, and what installs those.
constexpr std::pair<std::string_view, std::string_view> kOptional[] = {
    {"opencl", "ci/setup opencl"},  {"vulkan", "ci/setup vulkan"},   {"clblast", "ci/setup opencl"},
    {"onednn", "ci/setup --ports"}, {"xnnpack", "ci/setup --ports"}, {"ggml", "ci/setup --ports"},
};

fs::path PythonPorts() { return PythonDirectory() / "opcert" / "ports"; }
bool IsPython(std::string_view plugin) { return plugin.ends_with(".py"); }

struct Selection {
  std::string backend;  // As the user wrote it.
  std::string variant;
};

// A path may hold colons, and a variant's name anything, so the first colon that ends a backend
// wins.
Selection Split(const std::string& spec) {
  const auto is_here = [](std::string_view backend) {
    std::error_code ignored;
    return fs::is_regular_file(backend, ignored);
  };
  const auto looks_like_one = [](std::string_view backend) {
    return backend.ends_with(".so") || IsPython(backend) ||
           backend.find_first_of("/.") == std::string_view::npos;
  };
  if (is_here(spec)) return {spec, ""};
  const auto at = [&](size_t colon) {
    return Selection{spec.substr(0, colon), spec.substr(colon + 1)};
  };
  for (const auto is_backend : {+is_here, +looks_like_one}) {
    for (size_t colon = spec.find(':'); colon != std::string::npos;
         colon = spec.find(':', colon + 1)) {
      if (is_backend(at(colon).backend)) return at(colon);
    }
  }
  const size_t colon = spec.find(':', spec.rfind('/') + 1);
  return colon == std::string::npos ? Selection{spec, ""} : at(colon);
}

std::string PluginPath(const std::string& backend, const LaunchOptions& options) {
  if (backend.find_first_of("/.") != std::string::npos) {
    std::error_code ignored;
    if (fs::is_regular_file(backend, ignored)) return fs::absolute(backend).lexically_normal();
    if (!options.launcher.empty()) return backend;  // A path on the other machine.
    throw BackendUnavailable(backend + ": no such file");
  }
  std::vector<std::string> known;
  for (const std::string_view folder : {kBuiltIn, kPorts, kCalibration}) {
    for (const std::string& name : BackendNames(folder)) {
      known.push_back(name);
      if (name != backend) continue;
      const fs::path library = LibraryDirectory() / folder / (name + ".so");
      if (fs::exists(library)) return library;
      return PythonPorts() / fmt::format("{}{}.py", name, kPythonPortSuffix);
    }
  }
  for (const auto& [name, setup] : kOptional) {
    if (name != backend) continue;
    throw BackendUnavailable(fmt::format(
        "{} is not in this build: run {}, then configure and build again", name, setup));
  }
  throw InputError(UnknownName("backend", backend, known));
}

// The commands that may start the worker, in the order to try them. ssh and adb hand their
// arguments to another shell, while an emulator takes them as they are. Quoted words go first,
// since to an emulator they are just a missing file.
std::vector<std::vector<std::string>> WorkerCommands(const std::string& plugin,
                                                     const LaunchOptions& options) {
  std::vector<std::string> plain = {LibraryDirectory() / "opcert-worker"};
  if (IsPython(plugin)) {
    plain = PythonCommand("opcert_worker.py");
    plain.push_back(LibraryDirectory() / "libopcert_worker.so");
  }
  if (!options.worker.empty()) plain = {options.worker};
  if (options.launcher.empty()) return {plain};
  std::vector<std::string> quoted = {"/bin/sh", "-c", options.launcher + " \"$@\"", "sh"};
  const std::vector<std::string> words = std::exchange(plain, quoted);
  for (const std::string& word : words) {
    plain.push_back(word);
    quoted.push_back(ShellWord(word));
  }
  if (quoted == plain) return {plain};
  return {quoted, plain};
}

// Leaves the command that worked in `lister`. If none does, each one's complaint is given.
worker::Welcome StartFirst(const std::vector<std::vector<std::string>>& commands, Variant& lister) {
  std::string complaints;
  for (const std::vector<std::string>& command : commands) {
    lister.command = command;
    try {
      return WorkerLink(lister).Start();
    } catch (const BackendUnavailable& error) {
      complaints += complaints.empty() ? "" : "\nWith the worker's path unquoted: ";
      complaints += error.what();
    }
  }
  throw BackendUnavailable(complaints);
}

worker::Welcome ListVariants(Variant& lister, const LaunchOptions& options) {
  try {
    return StartFirst(WorkerCommands(lister.hello.plugin, options), lister);
  } catch (const BackendUnavailable& error) {
    if (!IsPython(lister.hello.plugin) || !lister.command.back().ends_with(".so")) throw;
    const bool shipped = fs::path(lister.hello.plugin).parent_path() == PythonPorts();
    throw BackendUnavailable(
        fmt::format("{}\n{}", error.what(), PythonAdvice(shipped ? lister.backend : "")));
  }
}

std::string ReplayFlags(const std::string& spec, const LaunchOptions& options) {
  std::string flags = "--backend " + ShellWord(spec);
  if (!options.device.empty()) flags += " --device " + ShellWord(options.device);
  if (!options.launcher.empty()) flags += " --launcher " + ShellWord(options.launcher);
  if (!options.worker.empty()) flags += " --worker " + ShellWord(options.worker);
  if (options.timeout_seconds != LaunchOptions().timeout_seconds) {
    flags += fmt::format(" --timeout {}", options.timeout_seconds);
  }
  return flags;
}

void Open(Variant& variant) {
  variant.declarations = WorkerLink(variant).Start().declarations;
  try {
    variant.claims.Add(variant.declarations);
  } catch (const InputError& error) {
    throw BackendUnavailable(fmt::format("{}: bad declaration: {}", variant.Label(), error.what()));
  }
}

// The listed variants that the selection means. A backend may open names joined by +.
worker::Settings Chosen(const Selection& selection, worker::Settings listed) {
  if (listed.empty()) listed = {{"default", ""}};
  if (selection.variant.empty()) return listed;
  worker::Setting chosen = {selection.variant, ""};
  std::vector<std::string> names;
  for (const worker::Setting& variant : listed) {
    if (variant.name == selection.variant) return {variant};
    names.push_back(variant.name);
  }
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = selection.variant.find('+', start);
    const std::string part = selection.variant.substr(start, end - start);
    const auto found = std::find(names.begin(), names.end(), part);
    if (found == names.end()) {
      throw BackendUnavailable(selection.backend + ": " + UnknownName("variant", part, names));
    }
    chosen.value += listed[found - names.begin()].value + "\n";
  }
  return {chosen};
}

// Drops the variants that run only when they are named, unless the backend has no others.
void LeaveOutThoseOnRequest(std::vector<Variant>& variants, std::vector<std::string>& notes) {
  const auto reason = [](const Variant& variant) {
    return std::ranges::find(variant.declarations, kOnRequest, &worker::Setting::name);
  };
  const auto on_request = [&](const Variant& variant) {
    return reason(variant) != variant.declarations.end();
  };
  if (std::ranges::all_of(variants, on_request)) return;
  for (const Variant& variant : variants) {
    if (!on_request(variant)) continue;
    notes.push_back(fmt::format("skipped {}, which runs only when it is named: {}", variant.Label(),
                                reason(variant)->value));
  }
  std::erase_if(variants, on_request);
}

}  // namespace

std::vector<std::string> BackendNames(std::string_view folder) {
  std::vector<std::string> names = NamesIn(LibraryDirectory() / folder, ".so");
  if (folder != kPorts) return names;
  for (const std::string& stem : NamesIn(PythonPorts(), ".py")) {
    if (!stem.ends_with(kPythonPortSuffix)) continue;
    names.push_back(stem.substr(0, stem.size() - kPythonPortSuffix.size()));
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string PythonInterpreter() {
  std::string python = LibraryDirectory().parent_path().parent_path() / "python/bin/python";
  if (!fs::exists(python)) python = "python3";
  if (const char* chosen = std::getenv("OPCERT_PYTHON"); chosen && *chosen) python = chosen;
  return python;
}

std::vector<std::string> PythonCommand(std::string_view script) {
  return {PythonInterpreter(), PythonDirectory() / script};
}

std::string PythonAdvice(std::string_view extra) {
  // A wheel holds no sources to install from.
  const bool in_wheel = !fs::exists(PythonDirectory() / "pyproject.toml");
  const std::string package = (in_wheel ? "opcert" : PythonDirectory().string()) +
                              (extra.empty() ? "" : fmt::format("[{}]", extra));
  return fmt::format(
      "If Python or a module is missing: run ci/setup --ports, or pip install {} and set "
      "OPCERT_PYTHON to that Python",
      ShellWord(package));
}

std::vector<Variant> OpenBackend(const std::string& spec, const LaunchOptions& options) {
  const Selection selection = Split(spec);
  const std::string plugin = PluginPath(selection.backend, options);
  if (options.in_process && IsPython(plugin)) {
    throw InputError("--in-process cannot load a Python port; call breakpoint() in it instead");
  }
  // Listing and opening may latch the environment, so each has a process of its own.
  Variant lister;
  lister.backend = selection.backend;
  lister.name = "default";
  lister.remote = !options.launcher.empty();
  lister.hello = {.plugin = plugin, .device = options.device};
  lister.timeout_seconds = options.timeout_seconds;
  const worker::Welcome welcome = ListVariants(lister, options);
  std::vector<Variant> variants;
  for (const auto& [name, environment] : Chosen(selection, welcome.variants)) {
    Variant& variant = variants.emplace_back(lister);
    variant.backend = welcome.name;
    variant.name = variant.hello.variant = name;
    variant.hello.environment = environment;
    variant.patience = std::make_shared<Patience>();
    variant.replay_flags =
        ReplayFlags(selection.backend + (name == "default" ? "" : ":" + name), options);
    Open(variant);
    if (options.in_process) variant.command.clear();
  }
  return variants;
}

std::vector<Variant> OpenBackends(const std::vector<std::string>& specs,
                                  const LaunchOptions& options, std::vector<std::string>& notes) {
  std::vector<Variant> all;
  for (const std::string& spec : specs.empty() ? BackendNames(kBuiltIn) : specs) {
    try {
      std::vector<Variant> opened = OpenBackend(spec, options);
      LeaveOutThoseOnRequest(opened, notes);
      for (Variant& variant : opened) {
        const bool repeated = std::any_of(all.begin(), all.end(), [&](const Variant& other) {
          return other.name == variant.name && other.hello.plugin == variant.hello.plugin;
        });
        if (!repeated) all.push_back(std::move(variant));
      }
    } catch (const BackendUnavailable& error) {
      if (!specs.empty()) throw;
      notes.push_back(fmt::format("skipped {}", error.what()));
    }
  }
  if (all.empty())
    throw BackendUnavailable("no built-in backend can start; name one with --backend");
  return all;
}

}  // namespace opcert
