// A relu that copies x to the heap. Each variant but `sound` misuses that copy.
#include <opcert/backend.h>

#include <memory>
#include <string>

namespace {

constexpr const char* kVariants[] = {"sound", "past", "before", "unset", "undeclared"};

opcert_status ListVariants(opcert_host* host) {
  for (const char* name : kVariants) host->add_variant(host, name, nullptr);
  return OPCERT_OK;
}

opcert_status Open(opcert_host* host, const char* variant, void** session) {
  static const std::string kChosen = variant;
  *session = const_cast<std::string*>(&kChosen);
  if (kChosen != "undeclared") host->declare(host, "heap", "guarded");
  return OPCERT_OK;
}

opcert_status Run(void* session, const opcert_call* call) {
  const std::string& variant = *static_cast<const std::string*>(session);
  const int64_t count = opcert_count(call->inputs[0]);
  const auto block = std::make_unique_for_overwrite<float[]>(count);
  volatile float* volatile copy = block.get();  // Hidden from the optimizer.
  for (int64_t i = variant == "unset" ? 1 : 0; i < count; ++i) {
    copy[i] = static_cast<float>(opcert_load(call->inputs[0], i));
  }
  // Neither value reaches a result.
  [[maybe_unused]] const float after = variant == "past" ? copy[count] : 0;
  [[maybe_unused]] const float before =
      variant == "before" || variant == "undeclared" ? copy[-1] : 0;
  for (int64_t i = 0; i < count; ++i) opcert_store(call->outputs[0], i, copy[i] < 0 ? 0 : copy[i]);
  return OPCERT_OK;
}

}  // namespace

const opcert_backend* opcert_backend_entry() {
  static const opcert_backend kBackend = {.size = sizeof kBackend,
                                          .abi_version = OPCERT_ABI_VERSION,
                                          .name = "heap",
                                          .list_variants = ListVariants,
                                          .open = Open,
                                          .run = Run};
  return &kBackend;
}
