#include "backends/worker/session.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "backends/worker/execution.h"

namespace opcert::worker {
namespace {

void SetEnvironment(const std::string& lines) {
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) {
    const size_t equals = line.find('=');
    if (equals != std::string::npos) setenv(line.substr(0, equals).c_str(), &line[equals + 1], 1);
  }
}

}  // namespace

const opcert_backend* LoadSharedLibrary(const char* plugin) {
  // Never closed: engines leave threads and exit handlers behind.
  void* library = dlopen(plugin, RTLD_NOW);
  void* entry = library ? dlsym(library, "opcert_backend_entry") : nullptr;
  if (entry) return reinterpret_cast<decltype(&opcert_backend_entry)>(entry)();
  std::fprintf(stderr, "%s\n", dlerror());
  return nullptr;
}

Session::Session(const Hello& hello, Loader load) : host_(hello.device) {
  welcome_.revision = kProtocolRevision;
  welcome_.status = Start(hello, load);
  welcome_.reason = host_.reason;
  welcome_.variants = host_.variants;
  welcome_.declarations = host_.declarations;
  host_.memory.Release(0);
}

opcert_status Session::Start(const Hello& hello, Loader load) {
  const auto fail = [&](const std::string& reason) {
    return opcert_refuse(&host_, OPCERT_ERROR, reason.c_str());
  };
  if (hello.version != kProtocolVersion) return fail("the worker is of another opcert release");
  SetEnvironment(hello.environment);
  const opcert_backend* backend = load(hello.plugin.c_str());
  if (!backend) return fail("the plugin cannot be loaded");
  if (backend->abi_version < 1 || backend->abi_version > OPCERT_ABI_VERSION) {
    return fail("the plugin has ABI version " + std::to_string(backend->abi_version) +
                ", and this opcert reads up to " + std::to_string(OPCERT_ABI_VERSION));
  }
  // Members that an older plugin lacks stay null.
  std::memcpy(&backend_, backend, std::min(backend->size, sizeof backend_));
  if (!backend_.name || !backend_.run) return fail("opcert_backend needs its size, name and run");
  welcome_.name = backend_.name;
  if (hello.variant.empty()) {
    return backend_.list_variants ? backend_.list_variants(&host_) : OPCERT_OK;
  }
  const opcert_status status =
      backend_.open ? backend_.open(&host_, hello.variant.c_str(), &session_) : OPCERT_OK;
  opened_ = status == OPCERT_OK;
  return status;
}

Session::~Session() {
  if (opened_ && backend_.close) backend_.close(session_);
}

Reply Session::Execute(const Request& request, Stream* stream) {
  return Execution(backend_, session_, welcome_.declarations, host_, request, stream).Run();
}

}  // namespace opcert::worker
