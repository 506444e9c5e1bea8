/* A float fully_connected. Most variants misbehave when there are 3 outputs or more. */
#include <opcert/backend.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  char variant[32];
  int runs;
  int tainted;
  uint32_t luck;
} session;

static opcert_status list_variants(opcert_host* host) {
  static const char* const names[] = {"sound",          "wrong",
                                      "unwritten",      "over_read",
                                      "under_read",     "over_write",
                                      "scratch",        "modifies",
                                      "segfault",       "abort",
                                      "exit",           "hang",
                                      "chatty",         "flood",
                                      "shape",          "unsteady",
                                      "flaky",          "stateful",
                                      "error",          "gullible",
                                      "nothing",        "lax",
                                      "no_device",      "coarse",
                                      "abort_in_close", "modifies_and_refuses",
                                      "misnamed_range", "late_over_read",
                                      "late_opt_in",    "expects_x",
                                      "stops"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) host->add_variant(host, names[i], NULL);
  host->add_variant(host, "wrong/a: 'b.so", NULL);
  return OPCERT_OK;
}

static opcert_status open_variant(opcert_host* host, const char* variant, void** opened) {
  if (strcmp(variant, "no_device") == 0)
    return opcert_refuse(host, OPCERT_UNSUPPORTED, "plug it in");
  if (strcmp(variant, "lax") == 0) host->declare(host, "epsilon", "0.1");
  if (strcmp(variant, "coarse") == 0) host->declare(host, "accumulator", "bf16");
  session* self = calloc(1, sizeof *self);
  snprintf(self->variant, sizeof self->variant, "%s", variant);
  *opened = self;
  return OPCERT_OK;
}

static int is(const session* self, const char* variant) {
  return strcmp(self->variant, variant) == 0;
}

static void close_variant(void* opened) {
  if (is(opened, "abort_in_close")) abort();
  free(opened);
}

static void multiply(const opcert_call* call, int64_t terms, int64_t outputs) {
  const opcert_tensor* x = call->inputs[0];
  const opcert_tensor* w = call->inputs[1];
  const opcert_tensor* bias = opcert_input(call, "bias");
  const char* act = opcert_word(call, "act");
  for (int64_t n = 0; n < x->shape[0]; ++n) {
    for (int64_t f = 0; f < outputs; ++f) {
      float sum = bias ? (float)opcert_load(bias, f) : 0;
      for (int64_t k = 0; k < (f < 2 ? w->shape[1] : terms); ++k) {
        sum +=
            (float)opcert_load(x, n * w->shape[1] + k) * (float)opcert_load(w, f * w->shape[1] + k);
      }
      if (act[0] == 'r' && sum < 0) sum = 0;
      if (strcmp(act, "relu6") == 0 && sum > 6) sum = 6;
      opcert_store(call->outputs[0], n * w->shape[0] + f, sum);
    }
  }
}

static void misuse_memory(const session* self, const opcert_call* call) {
  volatile char* x = call->inputs[0]->data;
  volatile char* y = call->outputs[0]->data;
  if (is(self, "over_read")) (void)x[call->inputs[0]->bytes];
  if (is(self, "under_read")) (void)x[-1];
  if (is(self, "over_write")) y[call->outputs[0]->bytes] = 0;
  if (is(self, "scratch")) ((volatile char*)call->host->scratch(call->host, 10))[10] = 0;
  if (is(self, "modifies")) x[0] ^= 1;
}

static void misuse_process(const session* self) {
  if (is(self, "segfault")) raise(SIGSEGV);
  if (is(self, "abort")) {
    puts("last words \x1b[31m\xff");
    abort();
  }
  if (is(self, "exit")) exit(0);
  while (is(self, "hang")) pause();
  if (is(self, "stops")) {
    FILE* note = fopen("stopped", "w");
    fprintf(note, "%d\n", getpid());
    fclose(note);
    raise(SIGSTOP);
  }
  for (int i = 0; is(self, "flood") || (is(self, "chatty") && i < 20); ++i) printf("%8000d\n", i);
}

static opcert_status run(void* op, const opcert_call* call) {
  session* self = op;
  if (is(self, "misnamed_range")) call->host->declare(call->host, "range.weights", "-1,1");
  if (is(self, "late_over_read")) call->host->declare(call->host, "over_read", "16");
  if (is(self, "late_opt_in")) call->host->declare(call->host, "accepts", "strides");
  if (is(self, "expects_x") && !opcert_input(call, "x")) abort();
  if (is(self, "modifies_and_refuses")) {
    *(char*)call->inputs[0]->data ^= 1;
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "on second thoughts");
  }
  if (is(self, "nothing") || strcmp(call->op, "fully_connected") != 0 ||
      call->inputs[1]->type > OPCERT_BF16) {
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "float fully_connected only");
  }
  const int64_t outputs = call->inputs[1]->shape[0];
  const int64_t terms = call->inputs[1]->shape[1];
  if (outputs < 1 || terms < 1 || call->inputs[0]->shape[0] < 1) {
    return is(self, "gullible") ? OPCERT_OK : OPCERT_INVALID;
  }
  const int triggered = outputs >= 3;
  const int drops =
      strncmp(self->variant, "wrong", 5) == 0 || (is(self, "stateful") && self->tainted);
  self->tainted |= outputs == 1;
  multiply(call, terms - drops, outputs - (triggered && is(self, "unwritten")));
  if (!triggered) return OPCERT_OK;
  misuse_memory(self, call);
  misuse_process(self);
  if (is(self, "shape")) call->host->report_shape(call->host, 0, 2, (int64_t[]){1, 2});
  if (is(self, "unsteady") && ++self->runs % 2 == 0) *(char*)call->outputs[0]->data ^= 1;
  /* One run in four, in no rhythm. */
  self->luck = self->luck * 1664525U + 1013904223U;
  if (is(self, "flaky") && self->luck >> 30 == 3) opcert_store(call->outputs[0], 2, 1e4);
  return is(self, "error") ? opcert_refuse(call->host, OPCERT_ERROR, "no luck") : OPCERT_OK;
}

const opcert_backend* opcert_backend_entry(void) {
  static const opcert_backend backend = {.size = sizeof backend,
                                         .abi_version = OPCERT_ABI_VERSION,
                                         .name = "broken",
                                         .list_variants = list_variants,
                                         .open = open_variant,
                                         .close = close_variant,
                                         .run = run};
  return &backend;
}
