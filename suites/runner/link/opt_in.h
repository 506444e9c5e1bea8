// Opting in: what a backend must ask for before it is sent it.
//
// A plugin of ABI 1 ignores attributes and inputs that it does not know, and its inlined helpers
// assume dense rows and nine types. It could not refuse what has been added since, so the harness
// does that for it. An op that it does not know needs no opt-in, since it refuses that by name.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/worker/protocol.h"

namespace opcert {

inline constexpr std::string_view kOptInDeclaration = "accepts";

inline constexpr std::string_view kStrides = "strides";
// The part of kStrides in which the last axis is dense.
inline constexpr std::string_view kOuterStrides = "outer_strides";
inline constexpr std::string_view kFarStrides = "far_strides";
inline constexpr std::string_view kAliasing = "aliasing";

// The names of all that the request has and ABI 1 had not. docs/declarations.md has their forms.
std::vector<std::string> NewFeaturesOf(const worker::Request& request);

class OptIns {
 public:
  // Names or shell patterns, joined by commas. Throws InputError for one that can match nothing.
  void Add(std::string_view list);
  bool Accepts(std::string_view feature) const;
  bool AcceptsAll(std::span<const std::string_view> features) const;
  // Why a request with these features must not be sent, or empty if it may be.
  std::string Refusal(std::span<const std::string> features) const;

 private:
  std::vector<std::string> patterns_;
};

}  // namespace opcert
