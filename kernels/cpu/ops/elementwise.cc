// The elementwise ops and activations. A piece at a time, the operands are loaded as f32 or s64,
// mapped, and stored.
#include <optional>

#include "kernels/common/walk.h"
#include "kernels/cpu/ops/requests.h"
#include "kernels/cpu/stream/tile.h"

namespace opcert::kernels::cpu {
namespace {

using stream::Patch;
using stream::Tile;
using Function = Elementwise::Function;

// Small, so that the memory is never idle for long between one piece's loads and the next's.
constexpr int64_t kPieceSize = 512;
// Of a piece that some operand crosses, so that its cache lines are used whole.
constexpr int64_t kCrossedColumns = 32;

// Cuts the two innermost axes into rectangles.
class Pieces {
 public:
  struct Piece {
    std::array<Patch, 3> inputs;
    Patch y;
  };

  explicit Pieces(const Elementwise& op) : outer_(Walk(op)) {
    across_ = TakeInnermost();
    down_ = TakeInnermost();
    const bool crossed = !std::ranges::equal(
        across_.strides, down_.strides,
        [](int64_t across, int64_t down) { return across <= 1 || down == 0 || down >= across; });
    columns_ = std::min(across_.size, crossed ? kCrossedColumns : kPieceSize);
    rows_ = kPieceSize / columns_;
    column_parts_ = DivideUp(across_.size, columns_);
    row_parts_ = DivideUp(down_.size, rows_);
  }

  int64_t Count() const {
    int64_t count = column_parts_ * row_parts_;
    for (const WalkAxis& axis : outer_) count *= axis.size;
    return count;
  }

  // Whether every piece starts at an even element of a dense y.
  bool StartEven() const { return down_.size == 1 || across_.size % 2 == 0; }

  Piece operator[](int64_t index) const {
    const int64_t column = index % column_parts_ * columns_;
    index /= column_parts_;
    const int64_t row = index % row_parts_ * rows_;
    index /= row_parts_;
    const auto patch = [&](int64_t down, int64_t across) {
      return Patch{row * down + column * across, std::min(rows_, down_.size - row),
                   std::min(columns_, across_.size - column), down, across};
    };
    Piece piece = {.y = patch(down_.y_stride, across_.y_stride)};
    for (size_t i = 0; i < 3; ++i) piece.inputs[i] = patch(down_.strides[i], across_.strides[i]);
    for (auto axis = outer_.rbegin(); axis != outer_.rend(); ++axis) {
      const int64_t at = index % axis->size;
      index /= axis->size;
      piece.y.first += at * axis->y_stride;
      for (size_t i = 0; i < 3; ++i) piece.inputs[i].first += at * axis->strides[i];
    }
    return piece;
  }

 private:
  WalkAxis TakeInnermost() {
    if (outer_.empty()) return {};
    const WalkAxis axis = outer_.back();
    outer_.pop_back();
    return axis;
  }

  std::vector<WalkAxis> outer_;
  WalkAxis down_, across_;
  int64_t rows_, columns_, row_parts_, column_parts_;
};

template <class T>
void MapPieces(const Engine& engine, const Elementwise& op, const Pieces& pieces, int64_t begin,
               int64_t end) {
  const auto map = engine.loops.Of<T>().maps[op.function];
  const size_t count = op.inputs.size();
  const auto tile = [&](size_t i) { return Tile<T>(engine, op.inputs[std::min(i, count - 1)]); };
  Tile<T> inputs[] = {tile(0), tile(1), tile(2)};
  Tile<T> y(engine, op.y);
  for (int64_t index = begin; index < end; ++index) {
    const Pieces::Piece piece = pieces[index];
    const int64_t pitch = piece.y.columns;
    T* result = y.Destination(piece.y, pitch);
    if (op.function != Function::kCast) {
      const T* x[3];
      for (size_t i = 0; i < 3; ++i)
        x[i] = i < count ? inputs[i].Read(piece.inputs[i], pitch) : x[0];
      map(x[0], x[1], x[2], piece.y.rows * pitch, result);
    } else if (T* given = inputs[0].InPlace(piece.inputs[0], pitch);
               given && pitch % engine.loops.lanes == 0) {
      // Rows may be stored one by one, and each is read in whole vectors.
      result = given;
    } else {
      inputs[0].ReadInto(piece.inputs[0], pitch, result);
    }
    y.Write(result, piece.y, pitch);
  }
}

bool WorksOnIntegers(const Elementwise& op) {
  return stream::IsInteger(op.y.type) &&
         std::ranges::all_of(op.inputs, stream::IsInteger, &Tensor::type);
}

void Run(Engine& engine, const Elementwise& op) {
  const Pieces pieces(op);
  const auto map = WorksOnIntegers(op) ? MapPieces<int64_t> : MapPieces<float>;
  const int64_t count = op.y.Count();
  const bool nibbles = ElementBits(op.y.type) == 4;
  // Two threads must not share a byte.
  engine.pool.Split(pieces.Count(), nibbles && !pieces.StartEven() ? 0 : count,
                    [&](int64_t begin, int64_t end, int) { map(engine, op, pieces, begin, end); });
  if (nibbles && count % 2 != 0) op.y.As<uint8_t>()[count / 2] &= 15;  // The spare half.
}

void RunLeakyRelu(Engine& engine, Elementwise op) {
  op.inputs.push_back({.shape = {1}, .strides = {0}, .data = &op.alpha});
  Run(engine, op);
}

}  // namespace

RequestKernel MakeKernel(Engine& engine, const Elementwise& op) {
  const bool integers = WorksOnIntegers(op);
  if (integers && op.function != Function::kCast && !engine.loops.integers.maps[op.function]) {
    throw Unsupported("this op on integers");
  }
  Declarations declarations = {{"implementation", integers ? "map_s64" : "map_f32"}};
  if (op.function == Function::kCast) declarations.emplace_back("overflow", "saturate");
  return RequestKernel::Of<Elementwise>(std::move(declarations), [&engine](const Elementwise& op) {
    if (op.function == Function::kLeakyRelu) return RunLeakyRelu(engine, op);
    Run(engine, op);
  });
}

}  // namespace opcert::kernels::cpu
