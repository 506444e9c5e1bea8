// Shows each finding of docs/findings.md through oneDNN's own API, with nothing of opcert.
// A test here fails when its finding is fixed, and its waiver should then go.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <dnnl.hpp>
#include <vector>

namespace {

using Desc = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using enum dnnl::memory::data_type;
using Tag = dnnl::memory::format_tag;

constexpr auto kInference = dnnl::prop_kind::forward_inference;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

// Whole pages between two that cannot be read.
char* GuardedPages(size_t bytes) {
  const size_t page = getpagesize();
  auto* pages = static_cast<char*>(
      mmap(nullptr, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(pages + page, bytes, PROT_READ | PROT_WRITE);
  return pages + page;
}

char* GuardedPage() { return GuardedPages(getpagesize()); }

class OnednnBug : public testing::Test {
 protected:
  // Each death test starts afresh, so it can still choose its instruction set.
  OnednnBug() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  // With AMX, other kernels would stand in for those that have the bugs.
  static void SetUpTestSuite() { setenv("DNNL_MAX_CPU_ISA", "AVX512_CORE_BF16", 0); }

  static bool HasAvx512() { return __builtin_cpu_supports("avx512bw"); }

  template <class Primitive, class... Arguments>
  typename Primitive::primitive_desc Plan(const Arguments&... arguments) const {
#if DNNL_VERSION_MAJOR >= 3
    return {engine_, kInference, arguments...};
#else
    return {{kInference, arguments...}, engine_};
#endif
  }

  void Execute(const dnnl::primitive_desc_base& primitive, void* x, void* y, void* w = nullptr) {
    dnnl::stream stream(engine_);
    std::unordered_map<int, dnnl::memory> arguments = {
        {DNNL_ARG_SRC, {primitive.src_desc(0), engine_, x}},
        {DNNL_ARG_DST, {primitive.dst_desc(0), engine_, y}}};
    if (w) arguments[DNNL_ARG_WEIGHTS] = {primitive.weights_desc(0), engine_, w};
    dnnl::primitive(primitive.get()).execute(stream, arguments);
    stream.wait();
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
};

TEST_F(OnednnBug, Avx2Int8PoolingReadsBefore) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "the kernel is for AVX2";
  const auto pool = [&](int offset) {
    dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
    const Desc image({1, 2, 2, 8}, s8, Tag::nhwc);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::pooling_forward::primitive_desc primitive(
        engine_, kInference, dnnl::algorithm::pooling_max, image, image, {1, 1}, {1, 1}, {0, 0},
        {0, 0}, {0, 0});
#else
    const dnnl::pooling_forward::primitive_desc primitive(
        {kInference, dnnl::algorithm::pooling_max, image, image, {1, 1}, {1, 1}, {0, 0}, {0, 0}},
        engine_);
#endif
    Execute(primitive, GuardedPage() + offset, GuardedPage() + 64);
    std::exit(0);
  };
  EXPECT_EXIT(pool(64), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(pool(0), testing::KilledBySignal(SIGSEGV), "");
}

TEST_F(OnednnBug, Bf16TwoPaddedColumns) {
  if (!__builtin_cpu_supports("avx512bf16")) GTEST_SKIP() << "the kernel is for AVX512_BF16";
  const auto is_right = [&](int64_t pad, uint16_t first) {
    const Desc image({1, 2, 1, 8}, bf16, Tag::nhwc);
    const Desc filter({2, 2, 1, 4}, bf16, Tag::any);
    const Desc result({1, 2, 1, 2}, bf16, Tag::nhwc);
    const auto primitive = Plan<dnnl::convolution_forward>(kDirect, image, filter, result,
                                                           Dims{1, 4}, Dims{0, pad}, Dims{0, 0});
    std::vector<uint16_t> x(256);
    std::fill_n(x.begin(), 16, 0x3F80);
    std::vector<uint16_t> y(256);  // It writes past the result.
    std::vector<uint16_t> ones(16, 0x3F80);
    dnnl::memory given({{2, 2, 1, 4}, bf16, Tag::oihw}, engine_, ones.data());
    dnnl::memory packed(primitive.weights_desc(), engine_);
    dnnl::reorder(given, packed).execute(dnnl::stream(engine_), given, packed);
    Execute(primitive, x.data(), y.data(), packed.get_data_handle());
    constexpr uint16_t kEight = 0x4100;
    return y[0] == first && y[1] == first && y[2] == kEight && y[3] == kEight;
  };
  // It needs one thread, and OpenMP reads that as a death test starts.
  setenv("OMP_NUM_THREADS", "1", 1);
  EXPECT_EXIT(std::exit(is_right(2, 0x4080) && !is_right(3, 0x4000)), testing::ExitedWithCode(1),
              "");
}

TEST_F(OnednnBug, StridedPointwiseReadsPast) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "the kernel is for AVX2";
  const auto convolve = [&](int slack) {
    dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
    const auto primitive = Plan<dnnl::convolution_forward>(
        kDirect, Desc({1, 1, 1, 3}, u8, Tag::nhwc), Desc({1, 1, 1, 1}, s8, Tag::any),
        Desc({1, 1, 1, 1}, u8, Tag::nhwc), Dims{1, 3}, Dims{0, 0}, Dims{0, 0});
    std::vector<int8_t> w(primitive.weights_desc().get_size());
    Execute(primitive, GuardedPage() + getpagesize() - 3 - slack, GuardedPage(), w.data());
    std::exit(0);
  };
  EXPECT_EXIT(convolve(64), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(convolve(0), testing::KilledBySignal(SIGSEGV), "");
}

// Version 3 needs a stride, and far more channels.
TEST_F(OnednnBug, DeconvolutionReadsPastOutput) {
  if (!HasAvx512()) GTEST_SKIP() << "the kernel is for AVX-512";
  constexpr bool kNew = DNNL_VERSION_MAJOR >= 3;
  const int64_t width = kNew ? 1 : 2;
  const auto deconvolve = [&](int64_t channels) {
    const auto primitive = Plan<dnnl::deconvolution_forward>(
        dnnl::algorithm::deconvolution_direct, Desc({1, channels, 1, 1}, f32, Tag::nhwc),
        Desc({1, channels, kNew ? 2 : 1, width}, f32, Tag::any),
        Desc({1, 1, 1, width}, f32, Tag::nhwc), Dims{kNew ? 2 : 1, 1}, Dims{kNew ? 1 : 0, 0},
        Dims{0, 0});
    std::vector<float> zeros(primitive.weights_desc().get_size());
    Execute(primitive, zeros.data(), GuardedPage() + getpagesize() - width * sizeof(float),
            zeros.data());
    std::exit(0);
  };
  EXPECT_EXIT(deconvolve(16), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(deconvolve(kNew ? 51865 : 513), testing::KilledBySignal(SIGSEGV), "");
}

#if DNNL_VERSION_MAJOR >= 3

// x and w both hold 1, 2, 3, 4, so the product is 30. Their orders are mixed up in int8 with AVX2,
// and in f32 with one filter. int8 comes first: the instruction set is fixed at the first use.
TEST_F(OnednnBug, InnerProductWeightOrder) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "the kernel is for AVX2";
  const auto exit_with_product = [&](Tag layout, std::vector<uint8_t> x) {
    dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
    const dnnl::inner_product_forward::primitive_desc primitive(
        engine_, kInference, Desc({1, 2, 2}, u8, layout), Desc({2, 2, 2}, s8, Tag::any),
        Desc({1, 2}, s32, Tag::nc));
    int8_t w[] = {1, 2, 3, 4, 1, 2, 3, 4};
    int32_t y[2];
    dnnl::memory given({{2, 2, 2}, s8, Tag::oiw}, engine_, w);
    dnnl::memory packed(primitive.weights_desc(), engine_);
    dnnl::reorder(given, packed).execute(dnnl::stream(engine_), given, packed);
    Execute(primitive, x.data(), y, packed.get_data_handle());
    std::exit(y[0]);
  };
  EXPECT_EXIT(exit_with_product(Tag::ncw, {1, 2, 3, 4}), testing::ExitedWithCode(30), "");
  EXPECT_EXIT(exit_with_product(Tag::nwc, {1, 3, 2, 4}), testing::ExitedWithCode(29), "");

  const auto multiply = [&](int64_t filters) {
    const dnnl::inner_product_forward::primitive_desc primitive(
        engine_, kInference, Desc({1, 2, 2}, f32, Tag::nwc), Desc({filters, 2, 2}, f32, Tag::any),
        Desc({1, filters}, f32, Tag::nc));
    float x[] = {1, 3, 2, 4};
    float w[] = {1, 2, 3, 4, 1, 2, 3, 4};
    float y[2];
    dnnl::memory given({{filters, 2, 2}, f32, Tag::oiw}, engine_, w);
    dnnl::memory packed(primitive.weights_desc(), engine_);
    dnnl::reorder(given, packed).execute(dnnl::stream(engine_), given, packed);
    Execute(primitive, x, y, packed.get_data_handle());
    return y[0];
  };
  EXPECT_EQ(multiply(2), 30);
  EXPECT_EQ(multiply(1), 29);
}

// Every value is 2, so every output is 8.
TEST_F(OnednnBug, Int8ChannelMultiplier) {
  if (!__builtin_cpu_supports("avx512vnni")) GTEST_SKIP() << "the kernel is for AVX512_VNNI";
  const auto last_output = [&](int64_t multiplier) {
    const dnnl::memory::dims filters = {2, multiplier, 1, 1, 2};
    const dnnl::convolution_forward::primitive_desc primitive(
        engine_, kInference, kDirect, Desc({1, 2, 1, 2}, s8, Tag::nhwc),
        Desc(filters, s8, Tag::any), Desc({1, 2 * multiplier, 1, 1}, s32, Tag::nhwc), {1, 1},
        {0, 0}, {0, 0});
    std::vector<int8_t> twos(256, 2);
    dnnl::memory given({filters, s8, Tag::goihw}, engine_, twos.data());
    dnnl::memory packed(primitive.weights_desc(), engine_);
    dnnl::reorder(given, packed).execute(dnnl::stream(engine_), given, packed);
    std::vector<int32_t> y(2 * multiplier);
    Execute(primitive, twos.data(), y.data(), packed.get_data_handle());
    return y.back();
  };
  EXPECT_EQ(last_output(32), 8);
  EXPECT_NE(last_output(33), 8);
}

// The outermost row or column of windows lies wholly in the padding, so it sums to 0.
TEST_F(OnednnBug, Int8RowInPaddingIsStale) {
  if (!__builtin_cpu_supports("avx512vnni")) GTEST_SKIP() << "the kernel is for AVX512_VNNI";
  const auto outputs = [&](const Dims& x, const Dims& w, const Dims& y, const Dims& stride,
                           const Dims& dilation, const Dims& before, const Dims& after,
                           uint8_t stale) {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
    const auto primitive = Plan<dnnl::convolution_forward>(
        kDirect, Desc(x, u8, Tag::nhwc), Desc(w, s8, Tag::any), Desc(y, u8, Tag::nhwc), stride,
        dilation, before, after, attributes);
    std::vector<uint8_t> zeros(1 << 16);
    std::vector<uint8_t> scratch(primitive.scratchpad_desc().get_size(), stale);
    std::vector<uint8_t> result(primitive.dst_desc().get_size());
    int32_t zero_point = 1;
    dnnl::stream stream(engine_);
    dnnl::convolution_forward(primitive).execute(
        stream, {{DNNL_ARG_SRC, {primitive.src_desc(), engine_, zeros.data()}},
                 {DNNL_ARG_WEIGHTS, {primitive.weights_desc(), engine_, zeros.data()}},
                 {DNNL_ARG_DST, {primitive.dst_desc(), engine_, result.data()}},
                 {DNNL_ARG_SCRATCHPAD, {primitive.scratchpad_desc(), engine_, scratch.data()}},
                 {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC,
                  {Desc({1}, s32, Tag::a), engine_, &zero_point}}});
    stream.wait();
    return std::ranges::max(result);
  };
  for (const uint8_t stale : {0, 1}) {
    EXPECT_EQ(outputs({1, 1, 8, 34}, {1, 1, 2, 1}, {1, 1, 9, 34}, {1, 1}, {0, 0}, {0, 0}, {2, 0},
                      stale) != 0,
              stale);
    EXPECT_EQ(outputs({2, 3, 57, 2}, {3, 4, 1, 9, 9}, {2, 12, 5, 1}, {2, 4}, {5, 0}, {0, 9}, {0, 0},
                      stale) != 0,
              stale);
  }
}

// Without dilation one tap meets the only pixel. With it all four miss, so the sum is 0.
TEST_F(OnednnBug, Int8WindowInPadding) {
  if (!__builtin_cpu_supports("avx512vnni")) GTEST_SKIP() << "the kernel is for AVX512_VNNI";
  const auto sum = [&](int64_t gap) {
    const auto primitive = Plan<dnnl::convolution_forward>(
        kDirect, Desc({1, 1, 1, 1}, s8, Tag::nhwc), Desc({1, 1, 2, 2}, s8, Tag::any),
        Desc({1, 1, 1, 1}, s32, Tag::nhwc), Dims{1, 1}, Dims{0, gap}, Dims{1, 1}, Dims{0, gap});
    int8_t ones[] = {1, 1, 1, 1};
    dnnl::memory given({{1, 1, 2, 2}, s8, Tag::oihw}, engine_, ones);
    dnnl::memory packed(primitive.weights_desc(), engine_);
    dnnl::reorder(given, packed).execute(dnnl::stream(engine_), given, packed);
    int32_t y = 0;
    Execute(primitive, ones, &y, packed.get_data_handle());
    return y;
  };
  EXPECT_EQ(sum(0), 1);
  EXPECT_NE(sum(1), 0);
}

#else

TEST_F(OnednnBug, Sse41AverageNeedsAlignment) {
  const auto pool = [&](int offset) {
    dnnl::set_max_cpu_isa(dnnl::cpu_isa::sse41);
    alignas(64) float x[16] = {};
    alignas(64) float y[8];
    const Desc pixel({1, 8, 1, 1}, f32, Tag::nhwc);
    const dnnl::pooling_forward::desc desc(kInference, dnnl::algorithm::pooling_avg_exclude_padding,
                                           pixel, pixel, {1, 1}, {1, 1}, {0, 0}, {0, 0});
    Execute(dnnl::pooling_forward::primitive_desc(desc, engine_), x + offset, y);
    std::exit(0);
  };
  EXPECT_EXIT(pool(0), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(pool(1), testing::KilledBySignal(SIGSEGV), "");
}

// 3 times 2 gives 9.
TEST_F(OnednnBug, Bf16DeconvolutionOddChannels) {
  if (!__builtin_cpu_supports("avx512bf16")) GTEST_SKIP() << "the kernel is for AVX512_BF16";
  const Desc image({1, 1, 1, 90}, bf16, Tag::nhwc);
  const dnnl::deconvolution_forward::primitive_desc primitive(
      {kInference,
       dnnl::algorithm::deconvolution_direct,
       image,
       Desc({1, 1, 1, 1}, bf16, Tag::any),
       image,
       {1, 1},
       {0, 0},
       {0, 0}},
      engine_);
  std::vector<uint16_t> x(90, 0x4040);
  std::vector<uint16_t> y(90);
  std::vector<uint16_t> w(primitive.weights_desc().get_size());
  w[0] = 0x4000;  // The first weight is first in every format.
  Execute(primitive, x.data(), y.data(), w.data());
  EXPECT_EQ(y[0], 0x4110);
}

// The sizes that show it follow from the size of the cache, so several are tried.
TEST_F(OnednnBug, ManyChannelsReadPast) {
  const auto plan = [&](int64_t channels) {
    return dnnl::convolution_forward::primitive_desc({kInference,
                                                      kDirect,
                                                      Desc({1, channels, 1, 1}, u8, Tag::nhwc),
                                                      Desc({1, channels, 3, 3}, s8, Tag::any),
                                                      Desc({1, 1, 1, 1}, u8, Tag::nhwc),
                                                      {1, 1},
                                                      {1, 1},
                                                      {1, 1}},
                                                     engine_);
  };
  if (plan(3521).impl_info_str() != std::string("brgconv:avx512_core_vnni")) {
    GTEST_SKIP() << "the kernel is for AVX512_VNNI";
  }
  const auto convolve = [&](int slack) {
    constexpr size_t kRoom = 1 << 17;
    for (const int64_t channels : {3521, 4297, 8193, 16381, 65537}) {
      const auto primitive = plan(channels);
      std::vector<int8_t> w(primitive.weights_desc().get_size());
      Execute(primitive, GuardedPages(kRoom) + kRoom - channels - slack, GuardedPage(), w.data());
    }
    std::exit(0);
  };
  EXPECT_EXIT(convolve(64), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(convolve(0), testing::KilledBySignal(SIGSEGV), "");
}

// Every input equals the zero point, so every output is 0.
TEST_F(OnednnBug, DepthwiseS8ZeroPoint) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "the kernel is for AVX2";
  const auto exit_with_wrong_outputs = [&](int64_t width) {
    dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
    const Desc image({1, 2, 1, width}, s8, Tag::nhwc);
    dnnl::primitive_attr zero_point;
    zero_point.set_zero_points(DNNL_ARG_SRC, 0, {DNNL_RUNTIME_S32_VAL});
    const dnnl::memory::dims filters = {2, 1, 1, 1, 1};
    const dnnl::convolution_forward::primitive_desc primitive(
        {kInference, kDirect, image, Desc(filters, s8, Tag::any), image, {1, 1}, {0, 0}, {0, 0}},
        zero_point, engine_);
    dnnl::stream stream(engine_);
    int8_t twos[] = {2, 2};
    dnnl::memory given({filters, s8, Tag::goihw}, engine_, twos);
    dnnl::memory packed(primitive.weights_desc(), engine_);
    dnnl::reorder(given, packed).execute(stream, given, packed);
    std::vector<int8_t> x(64, 1);
    std::vector<int8_t> y(64);
    int32_t one = 1;
    dnnl::convolution_forward(primitive).execute(
        stream, {{DNNL_ARG_SRC, {image, engine_, x.data()}},
                 {DNNL_ARG_WEIGHTS, packed},
                 {DNNL_ARG_DST, {image, engine_, y.data()}},
                 {DNNL_ARG_ATTR_ZERO_POINTS | DNNL_ARG_SRC, {{{1}, s32, Tag::a}, engine_, &one}}});
    stream.wait();
    std::exit(std::any_of(y.begin(), y.end(), [](int8_t value) { return value != 0; }));
  };
  EXPECT_EXIT(exit_with_wrong_outputs(8), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(exit_with_wrong_outputs(9), testing::ExitedWithCode(1), "");
}

class OnednnReorderBug : public OnednnBug {
 protected:
  // The first output of an s8 convolution. Every value is 2, so the weights are the same in any
  // order.
  int32_t Convolve(const dnnl::memory::dims& filters, Tag from, int64_t right_pad) {
    const Desc x({1, filters[0] * filters[2], filters[3], filters[4] - right_pad}, s8, Tag::nhwc);
    const Desc pixel({1, filters[0] * filters[1], 1, 1}, s32, Tag::nhwc);
    const dnnl::convolution_forward::primitive_desc primitive({kInference,
                                                               kDirect,
                                                               x,
                                                               Desc(filters, s8, Tag::any),
                                                               pixel,
                                                               {1, 1},
                                                               {0, 0},
                                                               {0, right_pad}},
                                                              engine_);
    std::vector<int8_t> twos(2048, 2);
    dnnl::memory given({filters, s8, from}, engine_, twos.data());
    dnnl::memory packed(primitive.weights_desc(), engine_);
    dnnl::reorder(given, packed).execute(dnnl::stream(engine_), given, packed);
    int32_t y[32];
    Execute(primitive, twos.data(), y, packed.get_data_handle());
    return y[0];
  }
};

TEST_F(OnednnReorderBug, GroupedS8WeightReorder) {
  if (!HasAvx512()) GTEST_SKIP() << "the weights format is for AVX-512";
  EXPECT_EQ(Convolve({2, 1, 17, 4, 4}, Tag::gohwi, 2), 17 * 8 * 4);
  EXPECT_NE(Convolve({2, 1, 17, 4, 4}, Tag::goihw, 2), 17 * 8 * 4);
}

TEST_F(OnednnReorderBug, GroupedS8EightByEight) {
  if (!__builtin_cpu_supports("avx512vnni")) GTEST_SKIP() << "seen only with AVX512_VNNI";
  EXPECT_EQ(Convolve({4, 2, 8, 1, 1}, Tag::hwigo, 0), 8 * 4);
  EXPECT_NE(Convolve({4, 2, 8, 1, 1}, Tag::goihw, 0), 8 * 4);
  EXPECT_EQ(Convolve({2, 9, 1, 8, 8}, Tag::hwigo, 0), 64 * 4);
  EXPECT_NE(Convolve({2, 9, 1, 8, 8}, Tag::goihw, 0), 64 * 4);
}

#endif

}  // namespace
