// Cuts a value into blocks that can each be computed and bounded alone, in little memory, and that
// repeat little of each other's work. It knows no primitive: it asks what regions cost.
#pragma once

#include "reference/program/box.h"
#include "reference/program/value.h"

namespace opcert {

// Of the values and their error bounds, roughly.
struct Cost {
  int64_t bytes = 0;
  int64_t price = 0;  // As Node::Price counts.
};

Cost CostOf(const Outputs& outputs);

// What a block may take, unless finer cuts would cost much more time.
inline constexpr int64_t kBlockBytes = 24 << 20;

class Tiling {
 public:
  explicit Tiling(const Value& value) : Tiling(value, Box::Whole(value.shape())) {}
  // Of one part of it.
  Tiling(Value value, Box part);

  // With blocks of at most this price and these elements, as far as cutting helps.
  Tiling Finer(int64_t price, int64_t elements) const;

  int64_t Count() const { return ElementCount(Grid()); }
  Box operator[](int64_t block) const;
  // The number of the block that holds this element.
  int64_t BlockAt(const Shape& coordinates) const;
  const Shape& Tile() const { return tile_; }
  // Of a typical block.
  Cost Each() const { return each_; }
  double TotalPrice() const {
    return static_cast<double>(each_.price) * static_cast<double>(Count());
  }

 private:
  Shape Grid() const;
  void SetTile(Shape tile);
  // Takes the cut with the lowest score. Returns false if all of them score infinity.
  bool Cut(const std::function<double(const Tiling& cut)>& score);

  Value value_;
  Box part_;
  Shape tile_;
  Cost each_;
};

}  // namespace opcert
