// Shows each finding of docs/findings.md through XNNPACK's own API, with nothing of opcert.
// A test here fails when its finding is fixed, and its waiver should then go.
#include <cpuinfo.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xnnpack.h>

#include <cmath>
#include <csignal>
#include <vector>

namespace {

using testing::ElementsAre;

constexpr float kUntouched = -7;

class XnnpackBug : public testing::Test {
 protected:
  XnnpackBug() { xnn_initialize(nullptr); }
  ~XnnpackBug() override { xnn_delete_operator(op_); }

  // The first `count` outputs.
  std::vector<float> Compute(xnn_status setup, int count) {
    EXPECT_EQ(setup, xnn_status_success);
    EXPECT_EQ(xnn_run_operator(op_, nullptr), xnn_status_success);
    return {y_, y_ + count};
  }

  void CreateDeconvolution(uint32_t pad, uint32_t height, uint32_t width, uint32_t stride_y,
                           uint32_t stride_x) {
    ASSERT_EQ(xnn_create_deconvolution2d_nhwc_f32(pad, 0, pad, 0, height, width, stride_y, stride_x,
                                                  1, 1, 1, 1, 1, 1, 1, ones_.data(), nullptr,
                                                  -INFINITY, INFINITY, 0, &op_),
              xnn_status_success);
  }

  std::vector<float> Deconvolve(size_t width, uint32_t adjustment, int count) {
    return Compute(xnn_setup_deconvolution2d_nhwc_f32(op_, 1, 1, width, adjustment, adjustment, x_,
                                                      y_, nullptr),
                   count);
  }

  xnn_operator_t op_ = nullptr;
  float x_[64] = {1, 2, 3};
  std::vector<float> ones_ = std::vector<float>(64, 1);
  std::vector<float> outputs_ = std::vector<float>(64, kUntouched);
  float* y_ = outputs_.data();
};

// The one window holds 1 and 2, so the sum is 3 and the average 1.5.
TEST_F(XnnpackBug, SamePaddingUnderflow) {
  ASSERT_EQ(xnn_create_convolution2d_nhwc_f32(0, 0, 0, 0, 1, 2, 1, 3, 1, 1, 1, 1, 1, 1, 1,
                                              ones_.data(), nullptr, -INFINITY, INFINITY,
                                              XNN_FLAG_TENSORFLOW_SAME_PADDING, &op_),
            xnn_status_success);
  EXPECT_THAT(Compute(xnn_setup_convolution2d_nhwc_f32(op_, 1, 1, 3, x_, y_, nullptr), 1),
              ElementsAre(0));
  xnn_delete_operator(op_);
  ASSERT_EQ(xnn_create_average_pooling2d_nhwc_f32(0, 0, 0, 0, 1, 2, 1, 3, 1, 1, 1, -INFINITY,
                                                  INFINITY, XNN_FLAG_TENSORFLOW_SAME_PADDING, &op_),
            xnn_status_success);
  EXPECT_NE(Compute(xnn_setup_average_pooling2d_nhwc_f32(op_, 1, 1, 3, x_, y_, nullptr), 1)[0],
            1.5);
}

// The first window holds two pads and the 1.
TEST_F(XnnpackBug, DilatedMaxpoolPadding) {
  ASSERT_EQ(xnn_create_max_pooling2d_nhwc_f32(0, 0, 0, 2, 1, 3, 1, 1, 2, 1, 1, 1, 1, -INFINITY,
                                              INFINITY, 0, &op_),
            xnn_status_success);
  EXPECT_THAT(Compute(xnn_setup_max_pooling2d_nhwc_f32(op_, 1, 1, 2, x_, y_, nullptr), 2),
              ElementsAre(2, 2));
}

TEST_F(XnnpackBug, DeconvolutionOutputBelowStride) {
  CreateDeconvolution(1, 5, 3, 5, 1);
  const std::vector<float> y = Deconvolve(1, 0, 64);
  EXPECT_THAT(std::vector(y.begin() + 3 * 3, y.end()), testing::Contains(testing::Ne(kUntouched)));
}

// Debian builds XNNPACK with its assertions.
TEST_F(XnnpackBug, DeconvolutionStaleAdjustment) {
  CreateDeconvolution(0, 1, 1, 2, 2);
  EXPECT_THAT(Deconvolve(2, 0, 3), ElementsAre(1, 0, 2));
  const auto again = [&] {
    const bool right = Deconvolve(2, 1, 8) == std::vector<float>{1, 0, 2, 0, 0, 0, 0, 0};
    std::exit(right ? 0 : 1);
  };
  EXPECT_DEATH(again(), "");
}

#if defined(__x86_64__)
TEST_F(XnnpackBug, StridedNchwDepthwiseReadsPast) {
  const auto convolve = [&](size_t slack) {
    const size_t page = getpagesize();
    auto* pages =
        static_cast<char*>(mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages, page, PROT_READ);
    const auto* x = reinterpret_cast<const float*>(pages + page - slack) - 2;
    xnn_create_convolution2d_nchw_f32(1, 1, 1, 1, 3, 3, 2, 2, 1, 1, 2, 1, 1, 2, 2, ones_.data(),
                                      nullptr, -INFINITY, INFINITY, 0, &op_);
    Compute(xnn_setup_convolution2d_nchw_f32(op_, 1, 1, 1, x, y_, nullptr), 2);
    std::exit(0);
  };
  EXPECT_EXIT(convolve(32), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(convolve(XNN_EXTRA_BYTES), testing::KilledBySignal(SIGSEGV), "");
}

// Nine products of -128 and -128, times 0.0005, are 74.
TEST(XnnpackSse41Bug, Sse41DepthwiseS8Overflow) {
  const auto convolve = [](int8_t weight) {
    cpuinfo_initialize();
    cpuinfo_isa.avx512f = cpuinfo_isa.avx2 = cpuinfo_isa.avx = cpuinfo_isa.xop = false;
    xnn_initialize(nullptr);
    const std::vector<int8_t> x(64, -128);
    const std::vector<int8_t> w(64, weight);
    int8_t y[32];
    xnn_operator_t op = nullptr;
    xnn_create_convolution2d_nhwc_qs8(0, 0, 0, 0, 3, 3, 1, 1, 1, 1, 2, 1, 1, 2, 2, 0, 1, 0.0005F,
                                      w.data(), nullptr, 0, 1, -128, 127, 0, &op);
    xnn_setup_convolution2d_nhwc_qs8(op, 1, 3, 3, x.data(), y, nullptr);
    xnn_run_operator(op, nullptr);
    std::fprintf(stderr, "y = %d", y[0]);
    std::exit(0);
  };
  // A fresh process, since XNNPACK picks its kernels once.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(convolve(-127), testing::ExitedWithCode(0), "y = 73");
  EXPECT_EXIT(convolve(-128), testing::ExitedWithCode(0), "y = -57");
}
#endif

}  // namespace
