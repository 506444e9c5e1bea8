// Rotary position embeddings. A token's cosines and sines are found once, for all of its heads.
#include <cmath>

#include "kernels/cpu/ops/requests.h"
#include "kernels/cpu/stream/indices.h"

namespace opcert::kernels::cpu {
namespace {

// How many features are widened at a time.
constexpr int64_t kPieceSize = 512;
// How many features of one head share a task. They are neighbours in memory.
constexpr int64_t kTaskSize = 4096;

// Each thread's cosines, sines and widened heads.
class Rotator {
 public:
  Rotator(const Engine& engine, int64_t size, int64_t pairs, bool interleaved, int64_t tokens)
      : engine_(engine),
        shape_{.size = size, .pairs = pairs, .interleaved = interleaved},
        piece_(DivideUp(kPieceSize, size)),
        angles_(RoundUp(tokens * pairs, stream::kMostLanes)),
        each_(2 * angles_ + RoundUp(piece_ * size, stream::kMostLanes)),
        memory_(each_ * engine.pool.Threads()) {}

  float* Cos(int part) { return memory_.data() + part * each_; }
  float* Sin(int part) { return Cos(part) + angles_; }

  // Turns neighbouring heads, whose angles are `angle_step` apart.
  void Turn(int part, const Tensor& x, const Tensor& y, int64_t first, int64_t heads,
            int64_t angle_step) {
    stream::Rotation rotation = shape_;
    rotation.angle_step = angle_step;
    const bool widens = x.type != Type::kF32;
    for (int64_t head = 0; head < heads; head += piece_) {
      const int64_t at = (first + head) * shape_.size;
      rotation.heads = std::min(piece_, heads - head);
      rotation.cos = Cos(part) + head * angle_step;
      rotation.sin = Sin(part) + head * angle_step;
      rotation.y = widens ? Sin(part) + angles_ : y.As<float>() + at;
      rotation.x = widens ? rotation.y : x.As<float>() + at;
      const int64_t count = rotation.heads * shape_.size;
      if (widens) stream::Load(engine_, x.type, stream::Address(x, at), count, rotation.y);
      engine_.loops.rotate(rotation);
      if (widens) stream::Store(engine_, rotation.x, count, y.type, stream::Address(y, at));
    }
  }

 private:
  const Engine& engine_;
  stream::Rotation shape_;
  int64_t piece_, angles_, each_;
  std::vector<float> memory_;
};

// `block` is the number of tokens in a task.
void Run(Engine& engine, const Rope& op, int64_t block, Rotator& rotator) {
  const int64_t heads = op.x.shape[1];
  const int64_t tokens = op.x.shape[2];
  const int64_t pairs = op.cos.shape[1];
  const int64_t blocks = DivideUp(tokens, block);
  const auto positions = stream::ReadIndices(engine, op.positions, "positions", 0, op.cos.shape[0]);
  engine.pool.Split(
      op.x.shape[0] * blocks, op.x.Count(), [&](int64_t begin, int64_t end, int part) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t batch = task / blocks;
          const int64_t first = task % blocks * block;
          const int64_t count = std::min(block, tokens - first);
          for (int64_t i = 0; i < count; ++i) {
            const int64_t row = positions[batch * tokens + first + i] * pairs;
            const int64_t later =
                positions[batch * tokens + std::min(first + i + 8, tokens - 1)] * pairs;
            const auto load = [&](const Tensor& table, float* to) {
              // The rows may be anywhere in the table, so the processor cannot foresee them.
              for (int64_t j = 0; j < pairs; j += 16)
                __builtin_prefetch(stream::Address(table, later + j));
              stream::Load(engine, table.type, stream::Address(table, row), pairs, to + i * pairs);
            };
            load(op.cos, rotator.Cos(part));
            load(op.sin, rotator.Sin(part));
          }
          for (int64_t head = 0; head < heads; ++head) {
            rotator.Turn(part, op.x, op.y, (batch * heads + head) * tokens + first, count, pairs);
          }
        }
      });
}

void Run(Engine& engine, const RopeFromBase& op, const std::vector<float>& frequencies,
         Rotator& rotator) {
  const int64_t heads = op.x.shape[1];
  const auto& maps = engine.loops.floats.maps;
  const auto* factors = op.freq_factors.As<const float>();
  engine.pool.Split(op.x.shape[0], op.x.Count(), [&](int64_t begin, int64_t end, int part) {
    float* cos = rotator.Cos(part);
    float* sin = rotator.Sin(part);
    const int64_t pairs = op.pairs;
    const float gain = op.attn_factor;
    for (int64_t token = begin; token < end; ++token) {
      const float position = static_cast<float>(op.positions.As<int32_t>()[token]) * op.freq_scale;
      for (int64_t i = 0; i < pairs; ++i) sin[i] = position * frequencies[i];
      for (int64_t i = 0; factors && i < pairs; ++i) sin[i] /= factors[i];
      maps[Elementwise::Function::kCos](sin, sin, sin, pairs, cos);
      maps[Elementwise::Function::kSin](sin, sin, sin, pairs, sin);
      for (int64_t i = 0; i < pairs; ++i) cos[i] *= gain;
      for (int64_t i = 0; i < pairs; ++i) sin[i] *= gain;
      rotator.Turn(part, op.x, op.y, token * heads, heads, 0);
    }
  });
}

}  // namespace

RequestKernel MakeKernel(Engine& engine, const Rope& op) {
  const int64_t block = std::min(op.x.shape[2], DivideUp(kTaskSize, op.x.shape[3]));
  Rotator rotator(engine, op.x.shape[3], op.cos.shape[1], op.interleaved, block);
  return RequestKernel::Of<Rope>({{"implementation", "rope_from_tables"}},
                                 [&engine, block, rotator = std::move(rotator)](
                                     const Rope& op) mutable { Run(engine, op, block, rotator); });
}

RequestKernel MakeKernel(Engine& engine, const RopeFromBase& op) {
  std::vector<float> frequencies(op.pairs);
  for (int64_t i = 0; i < op.pairs; ++i) {
    const double exponent = -static_cast<double>(i) / static_cast<double>(op.pairs);
    frequencies[i] = static_cast<float>(std::pow(op.base, exponent));
  }
  Rotator rotator(engine, op.x.shape[2], op.pairs, op.interleaved, 1);
  return RequestKernel::Of<RopeFromBase>(
      {{"implementation", "rope_from_angles"}},
      [&engine, frequencies = std::move(frequencies), rotator = std::move(rotator)](
          const RopeFromBase& op) mutable { Run(engine, op, frequencies, rotator); });
}

}  // namespace opcert::kernels::cpu
