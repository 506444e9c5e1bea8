// Draws the types, attributes and sizes of a signature: sizes at vector edges, within a budget.
#pragma once

#include <memory>

#include "generators/draw/dice.h"
#include "reference/spec/symbolic_op.h"

namespace opcert {

class GenericDraw {
 public:
  explicit GenericDraw(std::shared_ptr<const SymbolicOp> op);

  // Throws InputError, with the op's last complaint, if it finds no case that the op takes.
  void Draw(Dice& dice, Budget budget, Params& params) const;

 private:
  Sizes DrawSizes(Dice& dice, Budget budget) const;
  // Sets the sizes, halved as often as the budget needs.
  Signature Fit(Sizes sizes, Budget budget, Params& params) const;
  bool HalveLargest(Sizes& sizes) const;

  std::shared_ptr<const SymbolicOp> op_;
  // What a case costs for each unit of the product of its sizes.
  int64_t unit_price_;
};

}  // namespace opcert
