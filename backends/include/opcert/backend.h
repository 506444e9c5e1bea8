/* The interface between opcert and the code under test. Self-contained C99.
 *
 * A backend is a shared library that exports opcert_backend_entry. Every struct starts with its
 * size and only ever grows at the end, and arrays of structs are arrays of pointers, so a compiled
 * plugin keeps loading. Ops, attributes, tensors and declarations travel by name: docs/ops.md and
 * docs/declarations.md list them. No exception may leave a callback. */
#ifndef OPCERT_BACKEND_H_
#define OPCERT_BACKEND_H_

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OPCERT_ABI_VERSION 1

typedef int32_t opcert_status;
enum {
  OPCERT_OK = 0,
  OPCERT_UNSUPPORTED = 1, /* A valid request that this backend does not implement. */
  OPCERT_INVALID = 2,     /* The request breaks the op's rules. */
  OPCERT_ERROR = 3,       /* The engine failed. */
  OPCERT_MEMORY = 4,      /* The backend's own canaries, round device buffers say, were hit. */
  OPCERT_LOST = 5         /* The device is gone: the case fails and the worker is replaced. */
};

typedef int32_t opcert_type;
enum {
  OPCERT_F32 = 0,
  OPCERT_F16 = 1,
  OPCERT_BF16 = 2,
  OPCERT_U8 = 3,
  OPCERT_S8 = 4,
  OPCERT_S32 = 5,
  OPCERT_U4 = 6, /* Two to a byte over the whole tensor, low nibble first. */
  OPCERT_S4 = 7,
  OPCERT_BOOL = 8, /* One byte, 0 or 1. */
  /* The first sixteen ops have none of the rest: see docs/ops.md. */
  OPCERT_S64 = 9, /* Values are within what a double holds exactly. */
  OPCERT_E4M3FN = 10,
  OPCERT_E5M2 = 11,
  OPCERT_E4M3FNUZ = 12,
  OPCERT_E5M2FNUZ = 13,
  OPCERT_E8M0 = 14,
  OPCERT_E2M1 = 15, /* Two to a byte, as OPCERT_U4. */
  /* GGUF blocks, as ggml's own bytes. An element is a byte, and the last axis counts bytes. */
  OPCERT_Q4_0 = 16,
  OPCERT_Q4_1 = 17,
  OPCERT_Q5_0 = 18,
  OPCERT_Q8_0 = 19,
  OPCERT_IQ4_NL = 20,
  OPCERT_MXFP4 = 21,
  OPCERT_Q2_K = 22,
  OPCERT_Q3_K = 23,
  OPCERT_Q4_K = 24,
  OPCERT_Q5_K = 25,
  OPCERT_Q6_K = 26
};

typedef int32_t opcert_layout;
enum {
  OPCERT_NCHW = 0,  /* Row-major, at any rank. */
  OPCERT_NHWC = 1,  /* Axis 1 moved last. */
  OPCERT_NC4HW4 = 2 /* Axis 1 in blocks of four, with the lane last. */
};

/* Scales and zero points of a tensor `t` are the inputs `t_scale` and `t_zero_point`. */
typedef struct opcert_tensor {
  size_t size;
  const char* name;
  opcert_type type;
  opcert_layout layout;
  int32_t constant; /* Readable from create until destroy. Others have data during run alone. */
  int32_t rank;
  const int64_t* shape;   /* Logical: N, C, then the spatial axes, whatever the layout. */
  const int64_t* strides; /* In elements. In OPCERT_NC4HW4, strides[1] steps over a block. */
  void* data;             /* Aligned to the element, unless the backend declares more. */
  size_t bytes;           /* From `data` to the end of the last element. */
  /* The rest matters only to a backend that accepts strides or aliasing: see docs/views.md. The
   * worker of release 1 does not give it, which `size` tells. */
  int32_t view;         /* Its strides are not dense, or it is only part of its buffer. */
  int32_t buffer;       /* The first tensor in the same buffer, counting inputs and then outputs. */
  size_t buffer_offset; /* In bytes, from the start of the buffer to `data`. */
  size_t buffer_bytes;  /* A declared alignment is that of the buffer. */
} opcert_tensor;

/* Holds integers, a real or a word; the other members are 0, 0.0 and "". */
typedef struct opcert_attribute {
  size_t size;
  const char* name;
  int32_t count;
  const int64_t* ints;
  double real;
  const char* word;
} opcert_attribute;

/* What a backend can ask of the harness, on the thread that was called. Strings are copied. */
typedef struct opcert_host {
  size_t size;
  const char* device; /* The user's --device, or "". */
  /* During list_variants. `environment` is NULL or NAME=VALUE lines, which are set before the
   * plugin is loaded in that variant's process. */
  void (*add_variant)(struct opcert_host* host, const char* name, const char* environment);
  /* During open it holds for the variant; later, for the created op. */
  void (*declare)(struct opcert_host* host, const char* name, const char* value);
  /* Why the status about to be returned is not OPCERT_OK. */
  void (*explain)(struct opcert_host* host, const char* reason);
  /* The logical shape that the engine produced. If it is not the expected one, write nothing. */
  void (*report_shape)(struct opcert_host* host, int32_t output, int32_t rank,
                       const int64_t* shape);
  /* Guarded, poisoned memory, aligned to 64 bytes, that lives until this callback returns. */
  void* (*scratch)(struct opcert_host* host, size_t bytes);
} opcert_host;

/* One step of one op. Only the data of constant tensors outlives the callback. */
typedef struct opcert_call {
  size_t size;
  opcert_host* host;
  const char* op;
  int32_t attribute_count;
  int32_t input_count; /* Absent optional inputs are left out: look tensors up by name. */
  int32_t output_count;
  int32_t poison; /* The byte that fills outputs and scratch; use it for device buffers too. */
  const opcert_attribute* const* attributes;
  const opcert_tensor* const* inputs;
  const opcert_tensor* const* outputs;
} opcert_call;

/* Only name and run are required. */
typedef struct opcert_backend {
  size_t size;
  uint32_t abi_version;
  const char* name;
  /* Without it there is one variant, "default". With no device, explain what to install and
   * return OPCERT_UNSUPPORTED. */
  opcert_status (*list_variants)(opcert_host* host);
  /* Once per process. The host stays valid until close. */
  opcert_status (*open)(opcert_host* host, const char* variant, void** session);
  void (*close)(void* session);
  /* If it fails, destroy is not called. Without it, `op` below is the session. */
  opcert_status (*create)(void* session, const opcert_call* call, void** op);
  /* New shapes and attributes, the same constants. Without it the op is created again. */
  opcert_status (*reshape)(void* op, const opcert_call* call);
  /* May be called many times, with other values, in the same buffers or in others. */
  opcert_status (*run)(void* op, const opcert_call* call);
  void (*destroy)(void* op);
} opcert_backend;

#if defined(__GNUC__)
__attribute__((visibility("default")))
#endif
const opcert_backend*
opcert_backend_entry(void);

/* ---- Helpers. All are inline: a plugin links against nothing. ---- */

static inline opcert_status opcert_refuse(opcert_host* host, opcert_status status,
                                          const char* reason) {
  host->explain(host, reason);
  return status;
}

/* NULL if the input is absent. */
static inline const opcert_tensor* opcert_input(const opcert_call* call, const char* name) {
  for (int32_t i = 0; i < call->input_count; ++i) {
    if (strcmp(call->inputs[i]->name, name) == 0) return call->inputs[i];
  }
  return NULL;
}

static inline const opcert_attribute* opcert_find(const opcert_call* call, const char* name) {
  for (int32_t i = 0; i < call->attribute_count; ++i) {
    if (strcmp(call->attributes[i]->name, name) == 0) return call->attributes[i];
  }
  return NULL;
}

/* An absent attribute reads as 0, 0.0 or "". */
static inline int64_t opcert_int(const opcert_call* call, const char* name, int32_t index) {
  const opcert_attribute* attribute = opcert_find(call, name);
  return attribute && index < attribute->count ? attribute->ints[index] : 0;
}

static inline double opcert_real(const opcert_call* call, const char* name) {
  const opcert_attribute* attribute = opcert_find(call, name);
  return attribute ? attribute->real : 0.0;
}

static inline const char* opcert_word(const opcert_call* call, const char* name) {
  const opcert_attribute* attribute = opcert_find(call, name);
  return attribute ? attribute->word : "";
}

/* Of one element. */
static inline int32_t opcert_type_bits(opcert_type type) {
  if (type == OPCERT_S64) return 64;
  if (type == OPCERT_F32 || type == OPCERT_S32) return 32;
  if (type == OPCERT_F16 || type == OPCERT_BF16) return 16;
  return type == OPCERT_U4 || type == OPCERT_S4 || type == OPCERT_E2M1 ? 4 : 8;
}

/* The bytes of one GGUF block, or 0 for another type. */
static inline int32_t opcert_block_bytes(opcert_type type) {
  static const int32_t bytes[] = {18, 20, 22, 34, 18, 17, 84, 110, 144, 176, 210};
  return type >= OPCERT_Q4_0 && type <= OPCERT_Q6_K ? bytes[type - OPCERT_Q4_0] : 0;
}

/* The values that one GGUF block stands for, or 0 for another type. */
static inline int32_t opcert_block_values(opcert_type type) {
  if (opcert_block_bytes(type) == 0) return 0;
  return type >= OPCERT_Q2_K ? 256 : 32;
}

static inline int64_t opcert_count(const opcert_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) count *= tensor->shape[axis];
  return count;
}

static inline int opcert_is_view(const opcert_tensor* tensor) {
  return tensor->size > offsetof(opcert_tensor, view) && tensor->view;
}

/* Where the element with this row-major logical index lies, in elements. */
static inline int64_t opcert_offset(const opcert_tensor* tensor, int64_t index) {
  int64_t offset = 0;
  if (tensor->layout == OPCERT_NCHW && !opcert_is_view(tensor)) return index;
  for (int32_t axis = tensor->rank - 1; axis >= 0; --axis) {
    const int64_t at = index % tensor->shape[axis];
    const int blocked = tensor->layout == OPCERT_NC4HW4 && axis == 1;
    offset += blocked ? at / 4 * tensor->strides[1] + at % 4 : at * tensor->strides[axis];
    index /= tensor->shape[axis];
  }
  return offset;
}

static inline float opcert_float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t opcert_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline float opcert_from_f16(uint16_t half) {
  const uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
  const uint32_t rest = half & 0x7FFFU;
  if (rest >= 0x7C00U) return opcert_float_from_bits(sign | 0x7F800000U | rest << 13);
  if (rest >= 0x0400U) return opcert_float_from_bits(sign | ((rest << 13) + 0x38000000U));
  return opcert_float_from_bits(sign | opcert_float_bits((float)rest / 16777216.0F));
}

/* Rounds to nearest, ties to even. */
static inline uint16_t opcert_to_f16(float value) {
  const uint32_t sign = opcert_float_bits(value) >> 16 & 0x8000U;
  const uint32_t rest = opcert_float_bits(value) & 0x7FFFFFFFU;
  if (rest > 0x7F800000U) return (uint16_t)(sign | 0x7E00U);
  if (rest >= 0x47800000U) return (uint16_t)(sign | 0x7C00U);
  if (rest < 0x38800000U) { /* Floats near 0.5 are spaced as f16's subnormals are. */
    return (uint16_t)(sign | (opcert_float_bits(opcert_float_from_bits(rest) + 0.5F) & 0x7FFU));
  }
  return (uint16_t)(sign | (rest - 0x38000000U + 0xFFFU + (rest >> 13 & 1U)) >> 13);
}

static inline float opcert_from_bf16(uint16_t half) {
  return opcert_float_from_bits((uint32_t)half << 16);
}

/* Rounds to nearest, ties to even. */
static inline uint16_t opcert_to_bf16(float value) {
  const uint32_t bits = opcert_float_bits(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) return 0x7FC0U;
  return (uint16_t)((bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

/* The floats of 8 bits or fewer, OPCERT_E4M3FN to OPCERT_E2M1. */
static inline int opcert_is_mini(opcert_type type) {
  return type >= OPCERT_E4M3FN && type <= OPCERT_E2M1;
}

typedef struct opcert_mini_format {
  uint32_t fraction_bits;
  uint32_t bias;
  uint32_t sign;    /* The sign bit. */
  uint32_t largest; /* The bits of the largest number. */
  uint32_t nan;
} opcert_mini_format;

static inline const opcert_mini_format* opcert_mini_format_of(opcert_type type) {
  static const opcert_mini_format formats[] = {{3, 7, 0x80, 0x7E, 0x7F}, {2, 15, 0x80, 0x7B, 0x7E},
                                               {3, 8, 0x80, 0x7F, 0x80}, {2, 16, 0x80, 0x7F, 0x80},
                                               {0, 127, 0, 0xFE, 0xFF},  {1, 1, 0x08, 0x07, 0}};
  return &formats[type - OPCERT_E4M3FN];
}

static inline float opcert_from_mini(opcert_type type, uint8_t bits) {
  const opcert_mini_format* format = opcert_mini_format_of(type);
  const uint32_t sign = (bits & format->sign) != 0 ? 0x80000000U : 0;
  const uint32_t rest = bits & ~format->sign;
  const uint32_t rebias = 127U - format->bias;
  if (type == OPCERT_E5M2) return opcert_from_f16((uint16_t)(bits << 8));
  if (rest > format->largest || (bits == format->nan && type != OPCERT_E2M1)) {
    return opcert_float_from_bits(sign | 0x7FC00000U);
  }
  if (type == OPCERT_E8M0) return opcert_float_from_bits(rest != 0 ? rest << 23 : 0x00400000U);
  if (rest >> format->fraction_bits != 0) {
    return opcert_float_from_bits(sign | ((rest << (23 - format->fraction_bits)) + (rebias << 23)));
  }
  return (float)rest * opcert_float_from_bits(sign | (rebias + 1 - format->fraction_bits) << 23);
}

/* Rounds to nearest, ties to even. What lies beyond the range, infinity too, becomes the largest
 * number if `saturate` is set, and else NaN, or infinity in e5m2. e2m1 always saturates, and turns
 * NaN into 0. e8m0 rounds ties up, and has NaN for what is negative, or 0 and not saturated. */
static inline uint8_t opcert_to_mini(opcert_type type, float value, int saturate) {
  const opcert_mini_format* format = opcert_mini_format_of(type);
  const uint32_t rest = opcert_float_bits(value) & 0x7FFFFFFFU;
  const uint32_t sign = opcert_float_bits(value) >> 31 != 0 ? format->sign : 0;
  const uint32_t dropped = 23 - format->fraction_bits;
  const uint32_t rebias = (127U - format->bias) << 23;
  uint32_t code;
  if (rest > 0x7F800000U) return (uint8_t)format->nan;
  if (type == OPCERT_E8M0) {
    if (value < 0 || (rest == 0 && !saturate)) return (uint8_t)format->nan;
    code = rest < 0x00600000U ? 0 : (rest + 0x00400000U) >> 23;
  } else if (rest < rebias + 0x00800000U) { /* Floats near `grid` are spaced as the subnormals. */
    const uint32_t grid = rebias + ((dropped + 1) << 23);
    code = opcert_float_bits(opcert_float_from_bits(rest) + opcert_float_from_bits(grid)) - grid;
  } else {
    code = (rest - rebias + (1U << (dropped - 1)) - 1 + (rest >> dropped & 1U)) >> dropped;
  }
  if (code > format->largest) code = format->largest + (saturate || type == OPCERT_E2M1 ? 0 : 1);
  return (uint8_t)(code == 0 && format->nan == format->sign ? 0 : sign | code);
}

/* Reads by logical index, whatever the type and layout. For set-up and first ports: it is slow. */
static inline double opcert_load(const opcert_tensor* tensor, int64_t index) {
  const int64_t at = opcert_offset(tensor, index);
  const uint8_t* bytes = (const uint8_t*)tensor->data;
  switch (tensor->type) {
    case OPCERT_F32:
      return ((const float*)tensor->data)[at];
    case OPCERT_F16:
      return opcert_from_f16(((const uint16_t*)tensor->data)[at]);
    case OPCERT_BF16:
      return opcert_from_bf16(((const uint16_t*)tensor->data)[at]);
    case OPCERT_S8:
      return ((const int8_t*)tensor->data)[at];
    case OPCERT_S32:
      return ((const int32_t*)tensor->data)[at];
    case OPCERT_U4:
      return bytes[at / 2] >> (at % 2 * 4) & 15;
    case OPCERT_S4:
      return ((bytes[at / 2] >> (at % 2 * 4) & 15) ^ 8) - 8;
    case OPCERT_S64:
      return (double)((const int64_t*)tensor->data)[at];
    case OPCERT_E2M1:
      return opcert_from_mini(OPCERT_E2M1, (uint8_t)(bytes[at / 2] >> (at % 2 * 4) & 15));
    default:
      if (opcert_is_mini(tensor->type)) return opcert_from_mini(tensor->type, bytes[at]);
      return bytes[at];
  }
}

/* Writes the bits of an element of 8 or 4 bits, by logical index. */
static inline void opcert_store_bits(const opcert_tensor* tensor, int64_t index, uint8_t bits) {
  const int64_t at = opcert_offset(tensor, index);
  uint8_t* bytes = (uint8_t*)tensor->data;
  if (opcert_type_bits(tensor->type) == 8) {
    bytes[at] = bits;
  } else if (at % 2 == 0) {
    bytes[at / 2] = (uint8_t)((bytes[at / 2] & 0xF0) | (bits & 15));
  } else {
    bytes[at / 2] = (uint8_t)((bytes[at / 2] & 15) | bits << 4);
  }
}

/* Writes an output by logical index. For an integer type, `value` is a whole number in range. A
 * float of 8 bits or fewer saturates. */
static inline void opcert_store(const opcert_tensor* tensor, int64_t index, double value) {
  const int64_t at = opcert_offset(tensor, index);
  switch (tensor->type) {
    case OPCERT_F32:
      ((float*)tensor->data)[at] = (float)value;
      break;
    case OPCERT_F16:
      ((uint16_t*)tensor->data)[at] = opcert_to_f16((float)value);
      break;
    case OPCERT_BF16:
      ((uint16_t*)tensor->data)[at] = opcert_to_bf16((float)value);
      break;
    case OPCERT_S32:
      ((int32_t*)tensor->data)[at] = (int32_t)value;
      break;
    case OPCERT_S64:
      ((int64_t*)tensor->data)[at] = (int64_t)value;
      break;
    default:
      opcert_store_bits(tensor, index,
                        opcert_is_mini(tensor->type) ? opcert_to_mini(tensor->type, (float)value, 1)
                                                     : (uint8_t)(int32_t)value);
  }
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif /* OPCERT_BACKEND_H_ */
