// For a primitive whose indices say which part of a tensor it needs: it makes that part's program
// once it has seen them, and bounds it as the frame around it would.
#pragma once

#include "reference/bounds/frame.h"

namespace opcert {

class InnerFrame {
 public:
  InnerFrame(const Value& result, const Frame& outer)
      : program_({result}),
        evaluation_(program_, outer.inputs),
        frame_(evaluation_, outer.inputs, notes_, outer.declared, ModeWithin(outer)) {}

  Frame& Get() { return frame_; }

 private:
  // To the outer frame, all that happens within is the primitive's own error.
  static Frame::Mode ModeWithin(const Frame& outer) {
    if (outer.Thorough()) return Frame::Mode::kThorough;
    const bool trusts_chance = outer.Reach({.radius = 1}) < 1;
    return trusts_chance ? Frame::Mode::kLikely : Frame::Mode::kWorstCase;
  }

  Program program_;
  Evaluation<double> evaluation_;
  Notes notes_;
  Frame frame_;
};

}  // namespace opcert
