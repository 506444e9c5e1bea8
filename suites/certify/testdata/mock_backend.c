/* The cpu backend, loaded from the path CPU_PLUGIN, with one quirk or misconduct per variant. */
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
  const char* names[] = {"honest",         "nothing", "lax",    "lax_per_op", "narrow",
                         "partial",        "markup",  "broken", "ruined",     "bias_only",
                         "abort_in_close", "opset21", "opset22"};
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

/* The output size along a spatial axis, by the formulas of ONNX's text. */
static int64_t size_by_text(const opcert_call* call, int axis) {
  const char* pad_mode = opcert_word(call, "pad_mode");
  const int same = strncmp(pad_mode, "same", 4) == 0;
  const int64_t input = call->inputs[0]->shape[2 + axis];
  const int64_t stride = opcert_int(call, "stride", axis);
  const int64_t span = (opcert_int(call, "k", axis) - 1) * opcert_int(call, "dilation", axis) + 1;
  if (same && strcmp(call->op, "conv_transpose2d") == 0) return input * stride;
  if (same || !opcert_int(call, "ceil", 0)) return call->outputs[0]->shape[2 + axis];
  if (strcmp(pad_mode, "valid") == 0) return (input - span + stride) / stride;
  const int64_t end = opcert_int(call, "pad", axis) + input;
  const int64_t last = (end + opcert_int(call, "pad", 2 + axis) - span + stride - 1) / stride;
  return is("opset22") && last * stride >= end ? last : last + 1;
}

static opcert_status run(void* op, const opcert_call* call) {
  if ((is("opset21") || is("opset22")) && opcert_find(call, "pad_mode")) {
    const int64_t* y = call->outputs[0]->shape;
    const int64_t shape[4] = {y[0], y[1], size_by_text(call, 0), size_by_text(call, 1)};
    call->host->report_shape(call->host, 0, 4, shape);
    if (memcmp(shape, y, sizeof shape) != 0) return OPCERT_OK;
  }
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
