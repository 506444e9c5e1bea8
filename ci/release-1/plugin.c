/* A user's plugin, written against release 1. Its variants:
 *   right    computes softmax.
 *   wrong    leaves the last element at 0.
 *   witness  takes every op, computes nothing, and appends a digest of all that each case handed it
 *            to the file ./witnessed. */
#include <inttypes.h>
#include <math.h>
#include <opcert/backend.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum { kRight, kWrong, kWitness } Variant;

typedef struct {
  Variant variant;
  uint64_t digest;
} State;

static uint64_t hash(uint64_t state, const void* data, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) state = (state ^ ((const uint8_t*)data)[i]) * 0x100000001B3U;
  return state;
}

static uint64_t hash_text(uint64_t state, const char* text) {
  return hash(state, text, strlen(text) + 1);
}

/* An attribute of zeros reads the same as an absent one, so it counts for nothing. */
static uint64_t hash_attribute(const opcert_attribute* attribute) {
  int set = attribute->real != 0 || attribute->word[0] != 0;
  for (int32_t i = 0; i < attribute->count; ++i) set |= attribute->ints[i] != 0;
  uint64_t state = hash_text(hash_text(1, attribute->name), attribute->word);
  state = hash(state, attribute->ints, (size_t)attribute->count * sizeof(int64_t));
  return set ? hash(state, &attribute->real, sizeof(double)) : 0;
}

static uint64_t hash_tensor(uint64_t state, const opcert_tensor* tensor) {
  const int32_t facts[] = {tensor->type, tensor->layout, tensor->constant};
  state = hash(hash_text(state, tensor->name), facts, sizeof facts);
  state = hash(state, tensor->shape, (size_t)tensor->rank * sizeof(int64_t));
  state = hash(state, tensor->strides, (size_t)tensor->rank * sizeof(int64_t));
  return hash(state, tensor->data, tensor->bytes);
}

static uint64_t hash_call(uint64_t state, const opcert_call* call) {
  state = hash_text(state, call->op);
  for (int32_t i = 0; i < call->attribute_count; ++i) state += hash_attribute(call->attributes[i]);
  for (int32_t i = 0; i < call->input_count; ++i) state = hash_tensor(state, call->inputs[i]);
  for (int32_t i = 0; i < call->output_count; ++i) state = hash_tensor(state, call->outputs[i]);
  return state;
}

static void softmax(const opcert_call* call) {
  const opcert_tensor* x = opcert_input(call, "x");
  const int64_t axis = opcert_int(call, "axis", 0);
  const int64_t length = x->shape[axis];
  double* row = call->host->scratch(call->host, (size_t)length * sizeof(double));
  int64_t step = 1;
  for (int64_t later = axis + 1; later < x->rank; ++later) step *= x->shape[later];
  for (int64_t line = 0; line < opcert_count(x) / length; ++line) {
    const int64_t start = line / step * step * length + line % step;
    double most = -INFINITY;
    double sum = 0;
    for (int64_t k = 0; k < length; ++k)
      most = fmax(most, row[k] = opcert_load(x, start + k * step));
    for (int64_t k = 0; k < length; ++k) sum += row[k] = exp(row[k] - most);
    for (int64_t k = 0; k < length; ++k)
      opcert_store(call->outputs[0], start + k * step, row[k] / sum);
  }
  call->host->report_shape(call->host, 0, x->rank, x->shape);
}

static opcert_status list_variants(opcert_host* host) {
  host->add_variant(host, "right", NULL);
  host->add_variant(host, "wrong", "RELEASED_PLUGIN_IS_WRONG=1");
  host->add_variant(host, "witness", NULL);
  return OPCERT_OK;
}

static opcert_status open_variant(opcert_host* host, const char* variant, void** session) {
  static State state;
  state.variant = getenv("RELEASED_PLUGIN_IS_WRONG") ? kWrong : kRight;
  if (strcmp(variant, "witness") == 0) state.variant = kWitness;
  host->declare(host, "engine_version", "1.0");
  host->declare(host, "accumulator", "f32");
  *session = &state;
  return OPCERT_OK;
}

static opcert_status create(void* session, const opcert_call* call, void** op) {
  State* state = *op = session;
  state->digest = 1;
  if (state->variant != kWitness && strcmp(call->op, "softmax") != 0) {
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "only softmax");
  }
  call->host->declare(call->host, "implementation", "three passes");
  return OPCERT_OK;
}

static opcert_status reshape(void* op, const opcert_call* call) {
  (void)op;
  (void)call;
  return OPCERT_OK;
}

static opcert_status run(void* op, const opcert_call* call) {
  State* state = op;
  if (state->variant == kWitness) {
    state->digest = hash_call(state->digest, call);
    return OPCERT_OK;
  }
  softmax(call);
  if (state->variant == kWrong)
    opcert_store(call->outputs[0], opcert_count(call->outputs[0]) - 1, 0);
  return OPCERT_OK;
}

static void destroy(void* op) {
  const State* state = op;
  if (state->variant != kWitness) return;
  FILE* file = fopen("witnessed", "a");
  if (!file || fprintf(file, "%016" PRIx64 "\n", state->digest) < 0 || fclose(file) != 0) abort();
}

const opcert_backend* opcert_backend_entry(void) {
  /* By position, which holds the order of the members too. */
  static const opcert_backend backend = {sizeof(opcert_backend),
                                         OPCERT_ABI_VERSION,
                                         "released",
                                         list_variants,
                                         open_variant,
                                         NULL,
                                         create,
                                         reshape,
                                         run,
                                         destroy};
  return &backend;
}
