/* A working opcert port: float conv2d in every layout. Copy this folder, and put calls to your
 * engine in place of `pack` and `convolve`. The guide is docs/guides/porting.md. */
#include <opcert/backend.h>
#include <stdlib.h>

/* Whatever your engine keeps between runs: here, the weights as floats. */
static void pack(const opcert_tensor* w, float* packed) {
  for (int64_t i = 0; i < opcert_count(w); ++i) packed[i] = (float)opcert_load(w, i);
}

/* One output. opcert_load reads by logical index, whatever the type and layout. */
static float convolve(const opcert_call* call, const float* filter, int64_t first_plane,
                      int64_t out_row, int64_t out_column) {
  const opcert_tensor* x = opcert_input(call, "x");
  const int64_t* w_shape = opcert_input(call, "w")->shape;
  const int64_t top = out_row * opcert_int(call, "stride", 0) - opcert_int(call, "pad", 0);
  const int64_t left = out_column * opcert_int(call, "stride", 1) - opcert_int(call, "pad", 1);
  const int64_t* dilation = opcert_find(call, "dilation")->ints;
  float sum = 0;
  for (int64_t plane = first_plane; plane < first_plane + w_shape[1]; ++plane) {
    for (int64_t tap = 0; tap < w_shape[2] * w_shape[3]; ++tap, ++filter) {
      const int64_t row = top + tap / w_shape[3] * dilation[0];
      const int64_t column = left + tap % w_shape[3] * dilation[1];
      if (row < 0 || row >= x->shape[2] || column < 0 || column >= x->shape[3]) continue;
      sum += *filter * (float)opcert_load(x, (plane * x->shape[2] + row) * x->shape[3] + column);
    }
  }
  return sum;
}

/* Facts about your arithmetic, from which every tolerance follows: docs/declarations.md. */
static opcert_status open_port(opcert_host* host, const char* variant, void** session) {
  (void)variant;
  (void)session;
  host->declare(host, "engine_version", "0.1");
  host->declare(host, "accumulator", "f32");
  return OPCERT_OK;
}

/* Gets the attributes, every shape, and the data of constant tensors: docs/ops.md. */
static opcert_status create(void* session, const opcert_call* call, void** op) {
  const opcert_tensor* w = opcert_input(call, "w");
  (void)session;
  if (strcmp(call->op, "conv2d") != 0) {
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "only conv2d so far");
  }
  if (w->type != OPCERT_F32 && w->type != OPCERT_F16 && w->type != OPCERT_BF16) {
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "only float weights so far");
  }
  *op = malloc((size_t)opcert_count(w) * sizeof(float));
  if (!*op) return opcert_refuse(call->host, OPCERT_ERROR, "out of memory");
  if (w->constant) pack(w, *op);
  call->host->declare(call->host, "implementation", "direct");
  return OPCERT_OK;
}

/* Called once or more, each time with other buffers. */
static opcert_status run(void* op, const opcert_call* call) {
  const opcert_tensor* w = opcert_input(call, "w");
  const opcert_tensor* bias = opcert_input(call, "bias"); /* NULL with bias=0. */
  const opcert_tensor* y = call->outputs[0];
  const char* act = opcert_word(call, "act");
  const int64_t groups = opcert_int(call, "groups", 0);
  const int64_t filters = y->shape[1];
  const int64_t pixels = y->shape[2] * y->shape[3];
  float* packed = op;
  if (!w->constant) pack(w, packed);
  for (int64_t i = 0; i < opcert_count(y); ++i) {
    const int64_t filter = i / pixels % filters;
    const int64_t group = i / pixels / filters * groups + filter / (filters / groups);
    float value = convolve(call, packed + filter * (opcert_count(w) / filters), group * w->shape[1],
                           i % pixels / y->shape[3], i % y->shape[3]);
    if (bias) value += (float)opcert_load(bias, filter);
    if (strcmp(act, "none") != 0 && value < 0) value = 0;
    if (strcmp(act, "relu6") == 0 && value > 6) value = 6;
    opcert_store(y, i, value);
  }
  return OPCERT_OK;
}

const opcert_backend* opcert_backend_entry(void) {
  static const opcert_backend backend = {.size = sizeof(opcert_backend),
                                         .abi_version = OPCERT_ABI_VERSION,
                                         .name = "my_port",
                                         .open = open_port,
                                         .create = create,
                                         .run = run,
                                         .destroy = free};
  return &backend;
}
