#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

constexpr int64_t kTile = 64;

int64_t Tiles(int64_t count, int64_t tile = kTile) { return (count + tile - 1) / tile; }

std::span<const double> Row(const Array& of, int64_t row) {
  return std::span(of.values).subspan(row * of.Size(-1), of.Size(-1));
}

// y = w[expert] · x.
void Multiply(const Array& w, int64_t expert, std::span<const double> x, double* y) {
  for (int64_t j = 0; j < w.Size(1); ++j) {
    const std::span<const double> row = Row(w, expert * w.Size(1) + j);
    float sum = 0;
    for (size_t i = 0; i < x.size(); ++i)
      sum += static_cast<float>(x[i]) * static_cast<float>(row[i]);
    y[j] = sum;
  }
}

void GroupedMatmul(Run& run) {
  const Array& w = run["w"];
  const Array& offsets = run["offsets"];
  const int64_t tile = run.Faulty("grouped_tile_has_one_group") ? kTile : 1;
  for (int64_t group = 0; group < w.Size(0); ++group) {
    const int64_t first = Tiles(offsets.Int(group), tile) * tile;
    for (int64_t row = first; row < offsets.Int(group + 1); ++row) {
      Multiply(w, group, Row(run["x"], row), &run.Out()[row * w.Size(1)]);
    }
  }
}

// As engines do, it first lists the slots that chose each expert.
void MatmulById(Run& run) {
  const Array& x = run["x"];
  const Array& w = run["w"];
  const Array& ids = run["ids"];
  const int64_t slots = ids.Size(1);
  const bool overflows = run.Faulty("by_id_list_overflows");
  const bool once = run.Faulty("by_id_drops_repeated_expert");
  Sizes starts(w.Size(0) + 1);
  for (int64_t at = 0; at < ids.Count(); ++at) ++starts[ids.Int(at) + 1];
  for (int64_t next = 1; next < std::ssize(starts); ++next)
    starts[next] = starts[next - 1] + (overflows ? ids.Size(0) : starts[next]);
  Sizes lists(starts.back() + ids.Count());
  Sizes counts(w.Size(0));
  for (int64_t at = 0; at < ids.Count(); ++at) {
    const int64_t expert = ids.Int(at);
    const int64_t end = starts[expert] + counts[expert];
    if (once && counts[expert] > 0 && lists[end - 1] / slots == at / slots) continue;
    lists[end] = at;
    ++counts[expert];
  }
  for (int64_t expert = 0; expert < w.Size(0); ++expert) {
    for (const int64_t at : std::span(lists).subspan(starts[expert], counts[expert])) {
      const int64_t row = at / slots * x.Size(1) + at % slots % x.Size(1);
      Multiply(w, expert, Row(x, row), &run.Out()[at * w.Size(1)]);
    }
  }
}

// Each expert's slots fill tiles of their own. Gives the tile of each slot, and then their number.
Sizes TilesOfSlots(const Array& ids, int64_t experts) {
  Sizes tiles(ids.Count() + 1);
  for (int64_t expert = 0; expert < experts; ++expert) {
    int64_t count = 0;
    for (int64_t at = 0; at < ids.Count(); ++at) {
      if (ids.Int(at) == expert) tiles[at] = tiles.back() + count++ / kTile;
    }
    tiles.back() += Tiles(count);
  }
  return tiles;
}

// Program i takes the row i % columns, where it should take i % rows.
void ClearMissedTiles(int64_t row, int64_t rows, std::span<double> out) {
  const int64_t columns = Tiles(std::ssize(out));
  for (int64_t j = 0; j < std::ssize(out); ++j) {
    const int64_t first = j / kTile * rows;
    const int64_t wait = (row - first % columns + columns) % columns;
    if (row >= columns || wait >= rows) out[j] = 0;
  }
}

void FusedMoe(Run& run) {
  const Array& ids = run["ids"];
  const Array& weights = run["shares"];
  Array& y = run.Out();
  const int64_t inner = run.Int("inner");
  const int64_t hidden = run.Int("hidden");
  const bool silu = run.Word("activation") == "silu";
  const Sizes tiles =
      run.Faulty("moe_grid_mixes_axes") ? TilesOfSlots(ids, run.Int("experts")) : Sizes();
  std::vector<double> both(2 * inner);
  std::vector<double> out(hidden);
  for (int64_t at = 0; at < ids.Count(); ++at) {
    const int64_t token = at / ids.Size(1);
    Multiply(run["w_gate_up"], ids.Int(at), Row(run["x"], token), both.data());
    for (int64_t i = 0; i < inner; ++i) {
      const auto gate = static_cast<float>(both[i]);
      const float activated = silu ? gate / (1 + std::exp(-gate))
                                   : gate / 2 * (1 + std::erf(gate / std::numbers::sqrt2_v<float>));
      both[i] = activated * static_cast<float>(both[inner + i]);
    }
    Multiply(run["w_down"], ids.Int(at), std::span(both).first(inner), out.data());
    if (!tiles.empty()) ClearMissedTiles(tiles[at], tiles.back(), out);
    for (int64_t j = 0; j < hidden; ++j) {
      y[token * hidden + j] = y(token * hidden + j) + weights(at) * static_cast<float>(out[j]);
    }
  }
}

}  // namespace

Family ExpertProductKernels() {
  return {.kernels = {{"grouped_matmul", GroupedMatmul},
                      {"matmul_by_id", MatmulById},
                      {"fused_moe", FusedMoe}},
          .faults = {{"grouped_tile_has_one_group", "grouped_matmul",
                      "a tile of 64 rows computes only the first group that it covers",
                      "https://github.com/tile-ai/TileOPs/pull/1952"},
                     {"moe_grid_mixes_axes", "fused_moe",
                      "tiles are numbered as if their grid were square",
                      "https://github.com/meta-pytorch/applied-ai/issues/25"},
                     {"by_id_list_overflows", "matmul_by_id",
                      "an expert's list has room for each token once, and spills into the next",
                      "https://github.com/ggml-org/llama.cpp/pull/26310"},
                     {"by_id_drops_repeated_expert", "matmul_by_id",
                      "of a token's slots with one expert, only the first is computed",
                      "https://github.com/ggml-org/llama.cpp/pull/26294"}}};
}

}  // namespace opcert::library
