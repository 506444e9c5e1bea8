// Lets LeakSanitizer check the tests that load a Vulkan driver into their own process.
#ifdef __SANITIZE_ADDRESS__
#pragma GCC visibility push(default)

// Once a driver is unloaded, its globals look like leaks. So nothing is unloaded.
extern "C" int dlclose(void* /*library*/) { return 0; }

// The validation layer leaves a few kilobytes of its own objects pointing at each other.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libVkLayer_khronos_validation";
}

#pragma GCC visibility pop
#endif
