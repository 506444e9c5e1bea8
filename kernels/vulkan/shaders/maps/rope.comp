#version 450
// Rotary embeddings. A thread turns four pairs, or one in a scalar pipeline, in kHeads heads of one
// token, which share their cosines and sines. Threads beyond the pairs copy.
#include "common.glsl"
#include "elements.glsl"
#include "maps/interface.h"
#include "numbers/functions.glsl"
#include "numbers/trigonometry.glsl"

layout(constant_id = 2) const bool kVector = false;
layout(constant_id = 3) const bool kFromBase = false;
layout(constant_id = 4) const int kHeads = 1;
layout(constant_id = 5) const int kType = -1;
const int kWidth = kVector ? 4 : 1;

PARAMS(RopeParams)
OUTPUT(1, Y)
ELEMENTS(2, X)
ELEMENTS(3, Positions)
ELEMENTS(4, Cos)  // From a base: the frequencies.
ELEMENTS(5, Sin)  // From a base: what divides them.

#define LOAD(Name, at, type) (kVector ? Name##Floats(at, type) : vec4(Name(at, type)))

int Type() { return FIXED(kType, p.type); }

void Put(int at, vec4 value) {
  if (kVector) {
    YPutFloats(at, Type(), value);
  } else {
    YPut(at, Type(), value.x);
  }
}

void FindTurn(int position, int pair, out vec4 sine, out vec4 cosine) {
  if (kFromBase) {
    vec4 angle = float(position) * LOAD(Cos, pair, kF32);
    if (p.has_factors != 0) angle /= LOAD(Sin, pair, kF32);
    SinCos(angle, sine, cosine);
    sine *= p.gain;
    cosine *= p.gain;
  } else {
    const int at = clamp(position, 0, p.context - 1) * p.pairs + pair;
    cosine = LOAD(Cos, at, Type());
    sine = LOAD(Sin, at, Type());
  }
}

void main() {
  int batch = Group() * kThreads + Thread();
  const int pair = Peel(batch, p.items) * kWidth;
  const int token = Peel(batch, p.tokens);
  const int first_head = Peel(batch, p.head_groups) * kHeads;
  if (batch >= p.batches) return;
  const int position = int(PositionsLong(batch * p.tokens.size + token, p.position_type).x);
  const bool turns = pair < p.pairs, interleaved = p.interleaved != 0;
  const int feature = !turns ? p.pairs + pair : interleaved ? 2 * pair : pair;
  const int start = batch * p.batch_stride + token * p.token_stride + feature;
  const int apart = !turns ? 0 : interleaved ? kWidth : p.pairs;

  vec4 first[kHeads], second[kHeads], sine, cosine;
  [[unroll]] for (int h = 0; h < kHeads; ++h) {
    const int at = start + min(first_head + h, p.heads - 1) * p.head_stride;
    first[h] = LOAD(X, at, Type());
    second[h] = LOAD(X, at + apart, Type());
  }
  FindTurn(position, turns ? pair : 0, sine, cosine);
  const bool woven = kVector && interleaved;
  [[unroll]] for (int h = 0; h < kHeads; ++h) {
    const vec4 a = woven ? vec4(first[h].xz, second[h].xz) : first[h];
    const vec4 b = woven ? vec4(first[h].yw, second[h].yw) : second[h];
    const vec4 u = a * cosine - b * sine, v = a * sine + b * cosine;
    const int at = start + (first_head + h) * p.head_stride;
    if (first_head + h < p.heads) {
      Put(at, !turns ? first[h] : woven ? vec4(u.x, v.x, u.y, v.y) : u);
      if (turns) Put(at + apart, woven ? vec4(u.z, v.z, u.w, v.w) : v);
    }
  }
}
