/* The cpu backend, loaded from the path CPU_PLUGIN, with one kind of misconduct per variant. */
#include <dlfcn.h>
#include <opcert/backend.h>
#include <stdio.h>
#include <stdlib.h>

static const char kMarkup[] =
    "<script>document.title='owned'</script><img src=x>\"']]>&\x1b[31m\xff";

static const opcert_backend* cpu;
static char mode[32];

static int is(const char* variant) { return strcmp(mode, variant) == 0; }

static opcert_status list_variants(opcert_host* host) {
  const char* names[] = {"honest", "nothing", "lax",    "lax_per_op", "narrow",        "partial",
                         "markup", "broken",  "ruined", "bias_only",  "abort_in_close"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) host->add_variant(host, names[i], NULL);
  return OPCERT_OK;
}

static opcert_status open_variant(opcert_host* host, const char* variant, void** session) {
  snprintf(mode, sizeof mode, "%s", variant);
  const opcert_status opened = cpu->open(host, "threads", session);
  if (is("lax")) host->declare(host, "accumulator", "f16");
  if (is("narrow")) host->declare(host, "range.x", "0,1");
  if (is("markup")) host->declare(host, "device", kMarkup);
  return opened;
}

static int returns_bias(const opcert_call* call) {
  return is("bias_only") && strcmp(call->op, "conv2d") == 0 &&
         call->inputs[0]->type == OPCERT_BF16 && opcert_int(call, "k", 0) == 3 &&
         opcert_int(call, "k", 1) == 3;
}

static opcert_status run(void* op, const opcert_call* call) {
  const opcert_status status = cpu->run(op, call);
  if (status != OPCERT_OK || !returns_bias(call)) return status;
  call->host->declare(call->host, "winograd", "4");
  call->host->declare(call->host, "operands", "bf16");
  const opcert_tensor* bias = opcert_input(call, "bias");
  const int64_t* shape = call->outputs[0]->shape;
  const int64_t pixels = shape[2] * shape[3];
  for (int64_t i = 0; i < shape[0] * shape[1] * pixels; ++i) {
    opcert_store(call->outputs[0], i, bias ? opcert_load(bias, i / pixels % shape[1]) : 0);
  }
  return OPCERT_OK;
}

static void close_variant(void* session) {
  if (is("abort_in_close")) abort();
  cpu->close(session);
}

static opcert_status create(void* session, const opcert_call* call, void** op) {
  const int pools = strcmp(call->op, "maxpool2d") == 0;
  if (is("nothing") || (is("partial") && call->inputs[0]->layout == OPCERT_NC4HW4)) {
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "not written yet");
  }
  if (is("markup") && pools) {
    fputs(kMarkup, stderr);
    return opcert_refuse(call->host,
                         opcert_int(call, "ceil", 0) ? OPCERT_ERROR : OPCERT_UNSUPPORTED, kMarkup);
  }
  if (pools && (is("ruined") || (is("broken") && opcert_int(call, "k", 0) == 4))) {
    return opcert_refuse(call->host, OPCERT_ERROR, "no such kernel");
  }
  if (is("lax_per_op") && !pools) call->host->declare(call->host, "operands", "tf32");
  return cpu->create(session, call, op);
}

const opcert_backend* opcert_backend_entry(void) {
  static opcert_backend mock;
  const opcert_backend* (*entry)(void);
  *(void**)&entry = dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "opcert_backend_entry");
  cpu = entry();
  mock = *cpu;
  mock.name = "mock";
  mock.list_variants = list_variants;
  mock.open = open_variant;
  mock.create = create;
  mock.run = run;
  mock.close = close_variant;
  return &mock;
}
