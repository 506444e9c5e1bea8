// paged_decode, and attention with one query.
#include "kernels/cpu/decode/split_attention.h"
#include "kernels/cpu/ops/ops.h"
#include "kernels/cpu/ops/requests.h"

namespace opcert::kernels::cpu {
namespace {

void Decode(Engine& engine, const PagedDecode& op, Workspace& scratch) {
  scratch.Rewind();
  SplitAttention attention = {.kv_heads = op.k_cache.shape[2],
                              .heads = op.q.shape[1],
                              .depth = op.q.shape[2],
                              .value_size = op.v_cache.shape[3],
                              .q = scratch.Floats(op.q),
                              .cache_type = op.k_cache.type,
                              .keys = op.k_cache.As<std::byte>(),
                              .values = op.v_cache.As<std::byte>(),
                              .page_size = op.k_cache.shape[1],
                              .page_table = op.page_table.As<int32_t>(),
                              .max_pages = op.page_table.shape[1],
                              .scale = op.scale,
                              .softcap = op.softcap,
                              .key_scales = op.k_scale.As<float>(),
                              .value_scales = op.v_scale.As<float>(),
                              .slopes = op.slopes.As<float>(),
                              .sinks = op.sinks.As<float>(),
                              .log_sums = op.lse.As<float>()};
  for (int64_t sequence = 0; sequence < op.q.shape[0]; ++sequence) {
    const int64_t length = op.lengths.As<int32_t>()[sequence];
    const int64_t seen = op.window_left < 0 ? length : std::min(length, op.window_left + 1);
    attention.ranges.push_back({length - seen, length});
  }
  scratch.Write(op.y, Layout::kNchw, [&](void* y) {
    attention.y = static_cast<float*>(y);
    Attend(engine, attention, scratch);
  });
}

// Each head of keys is a sequence with one page.
class OneQueryAttention : public Kernel {
 public:
  OneQueryAttention(Engine& engine, const Problem& p) : Kernel(engine), engine_(engine) {
    traits_ = {.implementation = "split_keys", .online_softmax = true};
    if (!p.mask) return;
    const std::vector<int64_t>& shape = p.mask.shape;
    for (int64_t query = 0; query < p.x.Count(0, 2); ++query) {
      const int64_t plane = query / p.x.shape[1] % shape[0] * shape[1] + query % shape[1];
      mask_rows_.push_back(plane * shape[3]);
    }
  }

 private:
  void Compute(const Problem& p) override {
    const KeyRange seen = {0, p.causal == Causal::kTopLeft ? 1 : p.key.shape[2]};
    const bool adds = p.mask.type != Type::kBool;
    scratch_.Write(p.y, Layout::kNchw, [&](void* y) {
      Attend(engine_,
             {.ranges = std::vector(p.key.Count(0, 2), seen),
              .kv_heads = 1,
              .heads = p.x.shape[1] / p.key.shape[1],
              .depth = p.x.shape[3],
              .value_size = p.value.shape[3],
              .q = scratch_.Floats(p.x),
              .cache_type = p.key.type,
              .keys = p.key.As<std::byte>(),
              .values = p.value.As<std::byte>(),
              .page_size = p.key.shape[2],
              .scale = p.scale,
              .added = adds ? scratch_.Floats(p.mask) : nullptr,
              .kept = adds ? nullptr : p.mask.As<uint8_t>(),
              .mask_rows = mask_rows_.data(),
              .y = static_cast<float*>(y)},
             scratch_);
    });
  }

  Engine& engine_;
  std::vector<int64_t> mask_rows_;
};

}  // namespace

RequestKernel MakeKernel(Engine& engine, const PagedDecode& /*op*/) {
  const auto scratch = std::make_shared<Workspace>(engine.isa);
  return RequestKernel::Of<PagedDecode>(
      {{"implementation", "split_keys_paged"}, {"softmax", "online"}},
      [&engine, scratch](const PagedDecode& op) { Decode(engine, op, *scratch); });
}

std::unique_ptr<Kernel> MakeOneQueryAttention(Engine& engine, const Problem& problem) {
  return std::make_unique<OneQueryAttention>(engine, problem);
}

}  // namespace opcert::kernels::cpu
