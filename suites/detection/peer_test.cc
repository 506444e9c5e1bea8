#include "suites/detection/peer.h"

#include <gtest/gtest.h>

namespace opcert::detection {
namespace {

// Whether the peer passes `y` beside a correct 10, where 1 is right, in an f32 fully_connected.
bool Passes(std::string_view name, double y) {
  const std::vector<Peer> peers = Peers();
  const auto peer =
      std::find_if(peers.begin(), peers.end(), [&](const Peer& p) { return p.name == name; });
  const Setting setting{
      .op = "fully_connected", .type = ElementType::kF32, .dot_product = true, .terms = 3};
  return peer->passes(setting, {{y, 10}, {1, 10}, {1, 10}, {1, 10}});
}

TEST(Peers, EachRuleHasItsOwnLimit) {
  const std::pair<const char*, double> limits[] = {
      {"MNN", 1e-2},        {"ncnn", 1e-3},        {"MACE", 1.1e-2},  {"ggml", 0.225},
      {"PyTorch", 1.13e-5}, {"TOSA", 6 * 0x1p-24}, {"allclose", 2e-2}};
  for (const auto& [name, limit] : limits) {
    EXPECT_TRUE(Passes(name, 1 + 0.95 * limit)) << name;
    EXPECT_FALSE(Passes(name, 1 + 1.05 * limit)) << name;
  }
  EXPECT_TRUE(Passes("oneDNN", 1));
  EXPECT_FALSE(Passes("oneDNN", 1 + 0x1p-23));
}

TEST(Peers, OnlyMnnPassesNan) {
  for (const Peer& peer : Peers())
    EXPECT_EQ(Passes(peer.name, kNan), peer.name == "MNN") << peer.name;
}

}  // namespace
}  // namespace opcert::detection
