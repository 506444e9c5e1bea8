/* A float fully_connected for sums of whole blocks. It aborts on any other. */
#include <opcert/backend.h>
#include <stdlib.h>

static int block;
static int refuses;
static int faulty;

static opcert_status list_variants(opcert_host* host) {
  static const char* const names[] = {"of32",       "of48",    "faulty",
                                      "undeclared", "refuses", "mistyped"};
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) host->add_variant(host, names[i], NULL);
  return OPCERT_OK;
}

static opcert_status open_variant(opcert_host* host, const char* variant, void** opened) {
  (void)opened;
  block = strcmp(variant, "of48") == 0 ? 48 : 32;
  refuses = strcmp(variant, "refuses") == 0;
  faulty = strcmp(variant, "faulty") == 0 || strcmp(variant, "undeclared") == 0;
  if (refuses || strcmp(variant, "undeclared") == 0) return OPCERT_OK;
  if (strcmp(variant, "mistyped") == 0) host->declare(host, "where", "reducton > 1");
  host->declare(host, "where", "op == fully_connected and type == f32 and wtype == f32");
  host->declare(host, "where", "x.rank == 2 and layout == nchw and not act and not clamp");
  host->declare(host, "where.fully_connected", block == 48 ? "k % 48 == 0" : "k % 32 == 0");
  return OPCERT_OK;
}

static opcert_status run(void* op, const opcert_call* call) {
  (void)op;
  if (strcmp(call->op, "fully_connected") != 0) {
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "another op");
  }
  const opcert_tensor* x = call->inputs[0];
  const opcert_tensor* w = call->inputs[1];
  const opcert_tensor* bias = opcert_input(call, "bias");
  const int64_t terms = w->shape[1];
  if (terms % block != 0) {
    if (!refuses) abort();
    return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "a partial block");
  }
  if (refuses) return opcert_refuse(call->host, OPCERT_UNSUPPORTED, "whole blocks, but no kernel");
  const int64_t summed = faulty && terms % 128 == 64 ? terms - block : terms;
  for (int64_t row = 0; row < x->shape[0]; ++row) {
    for (int64_t column = 0; column < w->shape[0]; ++column) {
      double sum = bias ? opcert_load(bias, column) : 0;
      for (int64_t k = 0; k < summed; ++k) {
        sum += opcert_load(x, row * terms + k) * opcert_load(w, column * terms + k);
      }
      opcert_store(call->outputs[0], row * w->shape[0] + column, sum);
    }
  }
  return OPCERT_OK;
}

const opcert_backend* opcert_backend_entry(void) {
  static const opcert_backend backend = {.size = sizeof backend,
                                         .abi_version = OPCERT_ABI_VERSION,
                                         .name = "blocks",
                                         .list_variants = list_variants,
                                         .open = open_variant,
                                         .run = run};
  return &backend;
}
