// fully_connected and matmul of a few rows, whose weights stay as narrow as they come.
#include <numeric>

#include "kernels/cpu/decode/huge_pages.h"
#include "kernels/cpu/decode/streamed_product.h"
#include "kernels/cpu/filters.h"
#include "kernels/cpu/ops/ops.h"

namespace opcert::kernels::cpu {
namespace {

// Calls add(y) to add the products to the bias, and applies the activation.
template <class Add>
void WriteFewRows(const Problem& p, const Isa& isa, Workspace& scratch, Add add) {
  const float* bias = scratch.Floats(p.bias);
  scratch.Write(p.y, Layout::kNchw, [&](void* result) {
    auto* y = static_cast<float*>(result);
    FillWithBias(bias, p.y.Count() / p.y.shape.back(), p.y.shape.back(), y);
    add(y);
    if (p.op != OpKind::kMatmul) isa.clamp(y, p.y.Count(), p.clamp_low, p.clamp_high);
  });
}

class QuantizedGemv : public Kernel {
 public:
  QuantizedGemv(Engine& engine, const Problem& p)
      : Kernel(engine),
        decode_(engine.decode),
        filters_(FilterExtent(p).batch),
        depth_(FilterExtent(p).channels),
        block_(p.block ? std::min(p.block, depth_) : depth_),
        bits_(ElementBits(p.w.type)),
        form_{.blocks = DivideUp(depth_, block_), .words = DivideUp(block_ * bits_, 32)} {
    traits_.implementation = bits_ == 4 ? "gemv_4bit" : "gemv_8bit";
  }

 private:
  int64_t PanelBytes() const {
    const int64_t factors = 1 + int{form_.has_zero_points} + int{form_.has_offsets};
    return 4 * decode_.lanes * form_.blocks * (form_.words + factors);
  }

  void Pack(const Problem& p, Workspace& memory) override {
    const auto* zero_points = p.w_zero_point.As<int32_t>();
    form_.has_zero_points =
        !std::equal(zero_points + 1, zero_points + p.w_zero_point.Count(), zero_points);
    form_.zero_point = static_cast<float>(FactorsOf(p, 0, 0).zero_point);
    form_.has_offsets = static_cast<bool>(p.w_offset);
    const uint8_t* w = UnsignedFilters(p, Layout::kNchw, memory);
    const int64_t lanes = decode_.lanes;
    std::byte* panels = ReserveOnHugePages(panels_, DivideUp(filters_, lanes) * PanelBytes());
    for (int64_t column = 0; column < RoundUp(filters_, lanes); ++column) {
      // Spare lanes repeat the last filter, and are never stored.
      const int64_t filter = std::min(column, filters_ - 1);
      PackFilter(p, filter, w + filter * depth_,
                 panels + column / lanes * PanelBytes() + 4 * (column % lanes));
    }
  }

  void PackFilter(const Problem& p, int64_t filter, const uint8_t* codes, std::byte* to) const {
    const auto put = [&to, step = 4 * decode_.lanes](auto word) {
      std::memcpy(to, &word, 4);
      to += step;
    };
    const int bits = bits_;
    for (int64_t block = 0; block < form_.blocks; ++block) {
      const BlockFactors factors = FactorsOf(p, filter, block);
      if (form_.has_zero_points) put(static_cast<float>(factors.zero_point));
      const uint8_t* end = codes + std::min(block_, depth_ - block * block_);
      for (int64_t i = 0; i < form_.words; ++i) {
        uint32_t word = 0;
        for (int at = 0; at < 32 && codes < end; at += bits) word |= uint32_t{*codes++} << at;
        put(word);
      }
      put(factors.scale);
      if (form_.has_offsets) put(factors.offset);
    }
  }

  // The rows of x in the form that CodeProduct describes.
  const float* PadBlocks(const float* x, int64_t rows) {
    const int64_t padded = form_.words * 32 / bits_;
    auto* blocks = scratch_.Take<float>(rows * form_.blocks * (padded + 1));
    for (int64_t i = 0; i < rows * form_.blocks; ++i) {
      float* to = blocks + i * (padded + 1);
      const int64_t count = std::min(block_, depth_ - i % form_.blocks * block_);
      std::fill(std::copy_n(x, count, to), to + padded, 0.0F);
      to[padded] = form_.has_offsets ? std::accumulate(x, x + count, 0.0F) : 0;
      x += count;
    }
    return blocks;
  }

  void Compute(const Problem& p) override {
    const int64_t rows = p.y.Count() / filters_;
    const float* x = PadBlocks(static_cast<const float*>(ReadRows(p, scratch_)), rows);
    const auto multiply = bits_ == 4 ? decode_.codes_4bit : decode_.codes_8bit;
    WriteFewRows(p, isa_, scratch_, [&](float* y) {
      const auto panels = [&](int64_t begin, int64_t end, int) {
        CodeProduct product = form_;
        product.x = x;
        product.x_rows = rows;
        product.y_stride = filters_;
        for (int64_t panel = begin; panel < end; ++panel) {
          product.panel = panels_.As<std::byte>() + panel * PanelBytes();
          product.columns = std::min(decode_.lanes, filters_ - panel * decode_.lanes);
          product.y = y + panel * decode_.lanes;
          multiply(product);
        }
      };
      pool_.Split(DivideUp(filters_, decode_.lanes), p.y.Count() * depth_, panels);
    });
  }

  const DecodeIsa& decode_;
  const int64_t filters_, depth_, block_;
  const int bits_;
  CodeProduct form_;  // What all panels share.
  Buffer panels_;
};

// One matrix of 16-bit floats.
class Streamed : public Kernel {
 public:
  Streamed(Engine& engine, const Problem& p)
      : Kernel(engine), engine_(engine), dots_(p.op != OpKind::kMatmul || p.transpose_w) {
    traits_.implementation = dots_ ? "streamed_dots" : "streamed_blends";
  }

 private:
  void Compute(const Problem& p) override {
    const auto* x = static_cast<const float*>(ReadRows(p, scratch_));
    const Extent w = FilterExtent(p);
    WriteFewRows(p, isa_, scratch_, [&](float* y) {
      const StreamedProduct product = {x, p.w, p.y.Count() / w.batch, w.channels, w.batch, y};
      dots_ ? AddDotProducts(engine_, product) : AddBlendedRows(engine_, product);
    });
  }

  Engine& engine_;
  const bool dots_;
};

}  // namespace

std::unique_ptr<Kernel> MakeQuantizedGemv(Engine& engine, const Problem& problem) {
  return std::make_unique<QuantizedGemv>(engine, problem);
}

std::unique_ptr<Kernel> MakeStreamedProduct(Engine& engine, const Problem& problem) {
  return std::make_unique<Streamed>(engine, problem);
}

}  // namespace opcert::kernels::cpu
