// Plans matrix_product.comp or group_product.comp for the jobs of matmul or fully_connected.
#include "kernels/vulkan/matrix/operands.h"
#include "kernels/vulkan/matrix/planner.h"

namespace opcert::kernels::vulkan {
namespace {

// The most tiles of the depth that one group takes, which keeps it inside the loop budget.
constexpr int64_t kLongestShare = 512;

// Whether the rows of y are whole, aligned vectors of `width` values.
bool HasOutputVectors(const Jobs& all, int width) {
  const LinearParams& p = all.params;
  return p.y_channel == 1 && p.y_lane_bits == 0 && (p.y_image | all.jobs[0].columns) % width == 0;
}

int64_t Tiles(const Jobs& all, MatrixShape tile) {
  return std::ssize(all.jobs) * CeilDiv(all.params.images, tile.rows) *
         CeilDiv(all.jobs[0].columns, tile.columns);
}

// Larger tiles reuse more, but there must be enough of them, and they must be mostly full.
bool Suits(const Jobs& all, MatrixShape tile) {
  const int64_t outputs = std::ssize(all.jobs) * all.params.images * all.jobs[0].columns;
  const int64_t tiles = Tiles(all, tile);
  return tiles >= 96 && 2 * tiles * tile.rows * tile.columns <= 3 * outputs;
}

// A group of matrix_product.comp: a grid of subgroups, each with a block of matrices.
struct Tiling {
  int grid_rows, grid_columns, block_rows, block_columns, steps;

  int Subgroups() const { return grid_rows * grid_columns; }

  MatrixShape Tile(MatrixShape shape) const {
    return {grid_rows * block_rows * shape.rows, grid_columns * block_columns * shape.columns,
            steps * shape.depth};
  }

  // The most that the shader takes, for operands that lie either way.
  int SharedBytes(MatrixShape shape) const {
    const MatrixShape tile = Tile(shape);
    const auto operand = [&](int lines) {
      return 2 * lines * tile.depth + 16 * std::max(lines, tile.depth);
    };
    return std::max(operand(tile.rows) + operand(tile.columns),
                    Subgroups() * shape.rows * (4 * block_columns * shape.columns + 16));
  }
};

constexpr Tiling kSmallTiling{2, 2, 2, 2, 4};
constexpr Tiling kLargeTiling{2, 2, 4, 4, 4};
constexpr std::array<MatrixShape, 2> kGroupTiles = {{{128, 256, 32}, {128, 128, 32}}};

struct Choice {
  Kernel kernel;
  MatrixShape tile;
  int64_t splits;
};

Choice Choose(const Planning& planning, const Jobs& all, int fetch_x, int fetch_w,
              const MatrixUnit& unit, const MatrixUnits& units) {
  if (unit.whole_groups && HasOutputVectors(all, 8)) {
    for (const MatrixShape tile : kGroupTiles) {
      if (!Suits(all, tile)) continue;
      return {{"group_product",
               planning.wanted,
               {kGroupThreads, kDecodedLoads, fetch_x, fetch_w, tile.rows, tile.columns, tile.depth,
                units.lanes, 16}},
              tile,
              1};
    }
  }

  const bool large = kLargeTiling.SharedBytes(unit.shape) <= units.shared_bytes &&
                     Suits(all, kLargeTiling.Tile(unit.shape));
  const Tiling tiling = large ? kLargeTiling : kSmallTiling;
  const MatrixShape tile = tiling.Tile(unit.shape);
  const int64_t passes = CeilDiv(all.jobs[0].depth, tile.depth);
  const int64_t idle = large ? 1 : kBusyGroups / Tiles(all, tile);
  return {{"matrix_product",
           planning.wanted,
           {tiling.Subgroups() * units.lanes, kDecodedLoads, fetch_x, fetch_w, unit.shape.rows,
            unit.shape.columns, unit.shape.depth, units.lanes, tiling.grid_rows, tiling.block_rows,
            tiling.block_columns, tiling.steps}},
          tile,
          std::max(std::min(idle, passes / 8), CeilDiv(passes, kLongestShare))};
}

}  // namespace

void PlanMatrixProduct(Planning& planning, const MatrixUnit& unit, const MatrixUnits& units) {
  const Problem& p = planning.problem;
  Jobs all = DescribeJobs(p);
  LinearParams& params = all.params;
  const int depth = all.jobs[0].depth;
  DescribeOperands(p, depth, all);
  const Operand x = AlignInputs(planning, all);
  const Operand w = AlignWeights(planning, all);
  const auto [kernel, tile, splits] = Choose(planning, all, x.fetch, w.fetch, unit, units);
  params.row_tiles = Index(CeilDiv(params.images, tile.rows));
  params.column_tiles = Index(CeilDiv(all.jobs[0].columns, tile.columns));
  params.split_depth = Index(CeilDiv(depth, splits * tile.depth) * tile.depth);
  params.splits = Index(CeilDiv(depth, params.split_depth));
  params.y_quads = HasOutputVectors(all, 4) ? kColumnQuads : kNoQuads;

  const bool direct = params.splits == 1;
  planning.plan.implementation = std::string(kernel.shader) + std::to_string(tile.rows) + "x" +
                                 std::to_string(tile.columns) +
                                 (x.copied || w.copied ? "_copied" : "") + (direct ? "" : "_split");
  AddJobs(planning, kernel, Tiles(all, tile) * params.splits, direct, all, x.region, w.region);
}

}  // namespace opcert::kernels::vulkan
