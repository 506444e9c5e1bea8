/* A user's plugin, written against release 2: that of release 1, which now opts in to every type
 * and view. Its witness also digests where each tensor lies in its buffer. */
#include <opcert/backend.h>

#define opcert_backend_entry first_entry
#include "../release-1/plugin.c"
#undef opcert_backend_entry

static uint64_t hash_place(uint64_t state, const opcert_tensor* tensor) {
  const int64_t place[] = {opcert_is_view(tensor), tensor->buffer, (int64_t)tensor->buffer_offset,
                           (int64_t)tensor->buffer_bytes};
  return hash(state, place, sizeof place);
}

static opcert_status open_opting_in(opcert_host* host, const char* variant, void** session) {
  host->declare(host, "accepts", "strides,aliasing,type.*,*.*");
  return open_variant(host, variant, session);
}

static opcert_status run_on_views(void* op, const opcert_call* call) {
  State* state = op;
  for (int32_t i = 0; i < call->input_count; ++i)
    state->digest = hash_place(state->digest, call->inputs[i]);
  for (int32_t i = 0; i < call->output_count; ++i)
    state->digest = hash_place(state->digest, call->outputs[i]);
  return run(op, call);
}

const opcert_backend* opcert_backend_entry(void) {
  static opcert_backend backend;
  backend = *first_entry();
  backend.open = open_opting_in;
  backend.run = run_on_views;
  return &backend;
}
