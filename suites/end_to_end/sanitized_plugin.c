/* A softmax, built with ASan, that reads past a stack buffer once a row has 8 elements. */
#include <math.h>
#include <opcert/backend.h>

enum { kRoom = 8 };

static double sum_of(const double* values, int64_t last) {
  double sum = 0;
  for (int64_t k = 0; k <= last; ++k) sum += values[k];
  return sum;
}

static opcert_status run(void* op, const opcert_call* call) {
  (void)op;
  const opcert_tensor* x = call->inputs[0];
  const int64_t length = opcert_count(x);
  if (strcmp(call->op, "softmax") != 0 || x->rank != 1 || length > kRoom) {
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "one short row of softmax only");
  }
  double row[kRoom] = {0};
  for (int64_t k = 0; k < length; ++k) row[k] = exp(opcert_load(x, k));
  const double sum = sum_of(row, length);
  for (int64_t k = 0; k < length; ++k) opcert_store(call->outputs[0], k, row[k] / sum);
  return OPCERT_OK;
}

const opcert_backend* opcert_backend_entry(void) {
  static const opcert_backend backend = {
      .size = sizeof backend, .abi_version = OPCERT_ABI_VERSION, .name = "sanitized", .run = run};
  return &backend;
}
