/* The op of any_op_test.cc: shifted = samples + offset, and negated = -samples as one flat row.
 * Each variant gets an output wrong once there are two bands. */
#include <opcert/backend.h>
#include <stdlib.h>

static const char* const kVariants[] = {"sound", "shifted", "negated", "both", "hidden"};
enum { kSound, kShifted, kNegated, kBoth, kHidden, kCount };

static opcert_status list_variants(opcert_host* host) {
  for (int i = 0; i < kCount; ++i) host->add_variant(host, kVariants[i], NULL);
  return OPCERT_OK;
}

static opcert_status open_variant(opcert_host* host, const char* variant, void** opened) {
  (void)host;
  int* fault = calloc(1, sizeof *fault);
  while (strcmp(kVariants[*fault], variant) != 0) ++*fault;
  *opened = fault;
  return OPCERT_OK;
}

static opcert_status run(void* op, const opcert_call* call) {
  const int fault = *(const int*)op;
  const opcert_tensor* samples = call->inputs[0];
  const int64_t lanes = samples->shape[1];
  const int64_t bands = opcert_int(call, "bands", 0);
  for (int64_t i = 0; i < opcert_count(samples); ++i) {
    const int last_band = bands > 1 && i % lanes >= lanes - lanes / bands;
    const double sample = opcert_load(samples, i);
    double shifted = sample + opcert_load(call->inputs[1], i % lanes);
    double negated = -sample;
    if (last_band && (fault == kShifted || fault == kBoth || fault == kHidden)) shifted += 100;
    if (last_band && (fault == kNegated || fault == kBoth)) negated += 100;
    /* Within each element's bound, so that only the statistic objects. */
    if (fault == kHidden) negated += 0x1p-11;
    opcert_store(call->outputs[0], i, shifted);
    opcert_store(call->outputs[1], i, negated);
  }
  return OPCERT_OK;
}

const opcert_backend* opcert_backend_entry(void) {
  static const opcert_backend backend = {.size = sizeof backend,
                                         .abi_version = OPCERT_ABI_VERSION,
                                         .name = "two_outputs",
                                         .list_variants = list_variants,
                                         .open = open_variant,
                                         .close = free,
                                         .run = run};
  return &backend;
}
