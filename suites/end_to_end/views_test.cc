// Views, aliasing and reused addresses, from the case line to the backend and back.
#include <fmt/format.h>

#include "generators/case/case_line.h"
#include "suites/end_to_end/program.h"
#include "suites/run/run.h"
#include "suites/runner/catalog.h"

namespace opcert {
namespace {

Report Quick(const std::string& backend, int64_t cases, const RunOptions& options) {
  return RunSuite(LoadSuite("quick", {.cases = cases}), OpenBackend(backend, {}), options).report;
}

TEST(ViewSweeps, GoOnlyToVariantsThatAcceptThem) {
  const auto counts = [](const char* backend) {
    return Quick(backend, 400, {.ops = {"bias_gelu"}, .shrink = false}).Summary();
  };
  const Counts plain = counts("correct:plain");
  const Counts all = counts("correct:any_view");
  EXPECT_EQ(plain.checks, 400);
  EXPECT_EQ(all.checks, 460);
  EXPECT_EQ(plain.unsupported + all.unsupported + plain.failed + all.failed, 0);
  const Counts outer = counts("faulty:zero_stride_ignored");
  EXPECT_EQ(outer.checks, 421);
  EXPECT_EQ(outer.unsupported, 0);
}

TEST(ViewSweeps, NameTheViewThatAFaultNeeds) {
  const std::pair<const char*, const char*> faults[] = {
      {"assumes_contiguous", "view_x=padded"},         {"last_stride_ignored", "view_x=stepped"},
      {"outer_strides_merged", "view_x=sliced"},       {"zero_stride_ignored", "view_x=broadcast"},
      {"buffer_offset_ignored", "view_x=offset"},      {"row_tail_fills_gap", "view_y=padded"},
      {"offset_in_31_bits", "view_x=far31"},           {"offset_in_32_bits", "view_key=far32"},
      {"residual_read_after_sum", "view_sum=residual"}};
  Suite suite = LoadSuite("quick", {});
  std::erase_if(suite.sources, [](const Source& source) { return source.features.empty(); });
  for (const auto& [fault, view] : faults) {
    const std::vector<Variant> variants = OpenBackend(std::string("faulty:") + fault, {});
    const auto ops =
        std::ranges::find(variants[0].declarations, "info.ops", &worker::Setting::name);
    const Report report =
        RunSuite(suite, variants,
                 {.ops = {ops->value}, .reason_to_stop = [](const Outcome&) { return "at one"; }})
            .report;
    std::vector<std::string> needs;
    for (const FailureGroup& group : report.failures) {
      needs.insert(needs.end(), group.needs.begin(), group.needs.end());
    }
    EXPECT_THAT(needs, testing::Contains(HasSubstr(view))) << fault;
  }
}

class View : public Program {
 protected:
  int Replay(const std::string& line, const std::string& backend) {
    return Opcert("replay '" + line + "' --backend " + backend);
  }
};

TEST_F(View, IsNotSentWithoutAnOptIn) {
  Replay("fully_connected x=2x3 oc=2 view_x=padded", "./broken.so:sound");
  EXPECT_THAT(output, HasSubstr("does not declare accepts=strides"));
}

TEST_F(View, HasItsGapsChecked) {
  EXPECT_EQ(Replay("softmax x=2x3 view_y=padded", "faulty:row_tail_fills_gap"), 1);
  EXPECT_THAT(output,
              HasSubstr("wrote into a gap of y, at element offset 3 under the strides 8,1"));
  EXPECT_EQ(Replay("softmax x=2x3 view_y=far31", "faulty:row_tail_fills_gap+offset_in_31_bits"), 1);
  EXPECT_THAT(output, HasSubstr("wrote into a gap of y, at element offset 3"));
  EXPECT_EQ(Replay("rms_norm x=2x3 view_x=padded", "faulty:assumes_contiguous"), 1);
  EXPECT_THAT(output, HasSubstr("got nan"));
  EXPECT_EQ(Replay("bias_gelu x=3x4 view_x=far31", "faulty:offset_in_31_bits"), 1);
  EXPECT_THAT(output, HasSubstr("before the start of x"));
}

TEST_F(View, IsNotOverreadWhenOurCastStoresItByRows) {
  EXPECT_EQ(Replay("cast outtype=s8 x=16x31 view_y=sliced", "cpu"), 0) << output;
}

TEST_F(View, ACacheByAddressIsShrunkToWhatFailsAlone) {
  const std::string line = "fully_connected type=f16 x=4x9 oc=7 weights=runtime reuse=constants";
  Opcert("shrink '" + line + "' --backend faulty:packed_weights_by_address");
  EXPECT_THAT(output, testing::ContainsRegex("case +fully_connected x=1x1 oc=1 .*reuse="));
}

TEST_F(View, IsExportedDenseWithItsStridesBeside) {
  const std::string line = "add_rms_norm x=2x3 view_x=sliced view_residual=broadcast view_y=x";
  ASSERT_EQ(Opcert("export '" + line + "' case"), 0) << output;
  Shell("tr -d ' \\n' <case/views.json");
  EXPECT_THAT(output, HasSubstr(R"("y":{"buffer":"x","offset":1,"strides":[6,1]})"));
  EXPECT_THAT(output, HasSubstr(R"("residual":{"buffer":"residual","offset":0,"strides":[0,1]})"));
  EXPECT_EQ(Opcert("judge case case/expected_y.npy case/expected_sum.npy"), 0) << output;
  EXPECT_EQ(Opcert("replay case --backend cpu"), 0) << output;
}

// A backend that notes, for each call, where its weights lie and what they begin with.
struct Sighting {
  const void* address;
  double first;
};
std::vector<Sighting> sightings;
int creations = 0;

const opcert_backend* LoadSpy(const char* /*plugin*/) {
  static const opcert_backend kSpy = {
      .size = sizeof(opcert_backend),
      .abi_version = OPCERT_ABI_VERSION,
      .name = "spy",
      .create = [](void*, const opcert_call*, void**) -> opcert_status {
        ++creations;
        return OPCERT_OK;
      },
      .run = [](void*, const opcert_call* call) -> opcert_status {
        const opcert_tensor* w = opcert_input(call, "w");
        sightings.push_back({w->data, opcert_load(w, 0)});
        return OPCERT_OK;
      }};
  return &kSpy;
}

TEST(Reuse, PutsNewValuesAtTheSameAddress) {
  const Variant spy = {.load = LoadSpy, .hello = {.variant = "default"}};
  const auto second_run = [&](const std::string& keys) {
    sightings.clear();
    creations = 0;
    WorkerLink(spy).Run(Trial(ParseCase("fully_connected x=2x8 oc=4 " + keys)));
    return fmt::format("{} address, {} values, {} op",
                       sightings.at(0).address == sightings.at(1).address ? "same" : "new",
                       sightings[0].first == sightings[1].first ? "same" : "new",
                       creations == 1 ? "same" : "new");
  };
  EXPECT_EQ(second_run("weights=runtime rerun=1"), "new address, new values, same op");
  EXPECT_EQ(second_run("weights=runtime reuse=buffers"), "same address, new values, same op");
  EXPECT_EQ(second_run("reuse=buffers"), "same address, same values, same op");
  EXPECT_EQ(second_run("reuse=constants"), "same address, new values, new op");
}

}  // namespace
}  // namespace opcert
