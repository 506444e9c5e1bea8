// Programs composed at random from the float primitives, with data to run them on.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>

#include "reference/program/value.h"

namespace opcert::emulation {

enum class Data : uint8_t { kUniform, kNormal, kConstant, kPositive, kOffset, kRepeated, kWhole };
inline constexpr std::array<std::string_view, 7> kDataNames = {
    "uniform", "normal", "constant", "positive", "offset", "repeated", "whole numbers"};

class RandomProgram {
 public:
  RandomProgram(uint64_t seed, uint64_t index);
  RandomProgram(const RandomProgram&) = delete;
  RandomProgram& operator=(const RandomProgram&) = delete;

  // Of most inputs.
  ElementType type = ElementType::kF32;
  Data data = Data::kUniform;
  Outputs outputs;
  Inputs inputs;

 private:
  std::deque<std::string> names_;  // The inputs refer to these.
};

}  // namespace opcert::emulation
