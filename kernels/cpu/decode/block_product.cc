// gguf_matmul. The blocks keep their size, and are only interleaved so that lanes are filters.
#include <cmath>

#include "kernels/cpu/decode/huge_pages.h"
#include "kernels/cpu/ops/requests.h"

namespace opcert::kernels::cpu {
namespace {

// Of quantized activations that meet every panel in turn: a share of a level 2 cache.
constexpr int64_t kCachedRunBytes = 256 << 10;

class PanelledBlocks {
 public:
  PanelledBlocks(Engine& engine, const BlockProduct& op)
      : engine_(engine),
        kernel_(engine.decode.BlocksOf(op.w.type)),
        layout_(kernel_.layout),
        lanes_(engine.decode.lanes),
        filters_(op.w.shape[0]),
        depth_(op.x.shape[1]),
        blocks_(depth_ / layout_.values),
        panel_count_(DivideUp(filters_, lanes_)),
        scratch_(engine.isa) {
    ReserveOnHugePages(panels_, panel_count_ * blocks_ * lanes_ * layout_.Bytes());
    if (op.w.constant) Pack(op.w);
  }

  const char* Name() const { return kernel_.name; }

  void Run(const BlockProduct& op) {
    scratch_.Rewind();
    if (!op.w.constant) Pack(op.w);
    const float* x = scratch_.Floats(op.x);
    const int64_t rows = op.x.shape[0];
    const int64_t runs = depth_ / QuantizedRun::kLength;
    auto* quantized = scratch_.Take<QuantizedRun>(rows * runs);
    auto* finite = scratch_.Take<bool>(rows);
    engine_.pool.Split(rows, op.x.Count(), [&](int64_t begin, int64_t end, int) {
      for (int64_t i = begin; i < end; ++i) {
        finite[i] = Quantize(x + i * depth_, runs, quantized + i * runs);
      }
    });
    scratch_.Write(op.y, Layout::kNchw, [&](void* result) {
      auto* y = static_cast<float*>(result);
      std::fill_n(y, op.y.Count(), 0.0F);
      Multiply(quantized, rows, y);
      for (int64_t i = 0; i < rows; ++i) {
        if (!finite[i]) AddNonFiniteTerms(x + i * depth_, y + i * filters_);
      }
    });
  }

 private:
  std::byte* BlockOf(int64_t panel, int64_t block) const {
    return panels_.As<std::byte>() + (panel * blocks_ + block) * lanes_ * layout_.Bytes();
  }
  int64_t ColumnsOf(int64_t panel) const { return std::min(lanes_, filters_ - panel * lanes_); }
  bool Quantize(const float* x, int64_t runs, QuantizedRun* y) const {
    return engine_.decode.quantize(x, runs, layout_.zero_point, y);
  }

  void Pack(const Tensor& w) {
    const BlockLayout layout = layout_;
    const int64_t step = 4 * lanes_;
    engine_.pool.Split(panel_count_, w.Count(), [&](int64_t begin, int64_t end, int) {
      for (int64_t panel = begin; panel < end; ++panel) {
        for (int64_t block = 0; block < blocks_; ++block) {
          std::byte* to = BlockOf(panel, block);
          for (int64_t lane = 0; lane < lanes_; ++lane) {
            // Spare lanes repeat the last filter, and are never stored.
            const int64_t filter = std::min(panel * lanes_ + lane, filters_ - 1);
            const auto* from = w.As<std::byte>() + (filter * blocks_ + block) * layout.Bytes();
            for (int64_t word = 0; word < layout.words; ++word) {
              std::memcpy(to + word * step + 4 * lane, from + layout.words_at + 4 * word, 4);
            }
            if (layout.scale_at < 0) continue;
            std::memcpy(to + layout.words * step + 2 * lane, from + layout.scale_at, 2);
          }
        }
      }
    });
  }

  void Multiply(const QuantizedRun* x, int64_t rows, float* y) const {
    const int64_t runs = depth_ / QuantizedRun::kLength;
    const int64_t band = RoundUp(DivideUp(kCachedRunBytes, runs * int64_t{sizeof *x}), 8);
    const auto multiply = [&](int64_t begin, int64_t end, int) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t first = task / panel_count_ * band;
        const int64_t panel = task % panel_count_;
        kernel_.multiply({x + first * runs, std::min(band, rows - first), BlockOf(panel, 0),
                          blocks_, ColumnsOf(panel), y + first * filters_ + panel * lanes_,
                          filters_});
      }
    };
    engine_.pool.Split(DivideUp(rows, band) * panel_count_, rows * filters_ * depth_, multiply);
  }

  // No code stands for infinity or NaN. The weights that one meets are a product with a lone 1.
  void AddNonFiniteTerms(const float* x, float* y) const {
    if (std::any_of(x, x + depth_, [](float value) { return std::isnan(value); })) {
      std::fill_n(y, filters_, NAN);
      return;
    }
    std::vector<float> lone(layout_.values), weights(lanes_);
    std::vector<QuantizedRun> runs(layout_.values / QuantizedRun::kLength);
    for (int64_t k = 0; k < depth_; ++k) {
      if (std::isfinite(x[k])) continue;
      std::ranges::fill(lone, 0);
      lone[k % layout_.values] = 1;
      Quantize(lone.data(), std::ssize(runs), runs.data());
      for (int64_t panel = 0; panel < panel_count_; ++panel) {
        std::ranges::fill(weights, 0);
        kernel_.multiply(
            {runs.data(), 1, BlockOf(panel, k / layout_.values), 1, lanes_, weights.data(), 0});
        for (int64_t i = 0; i < ColumnsOf(panel); ++i) y[panel * lanes_ + i] += x[k] * weights[i];
      }
    }
  }

  Engine& engine_;
  const BlockKernel& kernel_;
  const BlockLayout& layout_;
  const int64_t lanes_, filters_, depth_, blocks_, panel_count_;
  Buffer panels_;
  Workspace scratch_;
};

}  // namespace

RequestKernel MakeKernel(Engine& engine, const BlockProduct& op) {
  const auto product = std::make_shared<PanelledBlocks>(engine, op);
  return RequestKernel::Of<BlockProduct>(
      {{"implementation", product->Name()},
       {"activations", "int8"},
       {"activation_block", std::to_string(QuantizedRun::kLength)}},
      [product](const BlockProduct& given) { product->Run(given); });
}

}  // namespace opcert::kernels::cpu
