// Shows each finding of docs/findings.md through ggml's own API, with nothing of opcert.
// A test here fails when its finding is fixed, and its waiver should then go.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <vector>

namespace {

using testing::Each;
using testing::ElementsAre;

constexpr float kUntouched = -7;

// For a failed assertion. By itself, ggml would attach a debugger to print the stack.
void Print(const char* message) { std::fprintf(stderr, "%s\n", message); }

class GgmlBug : public testing::Test {
 protected:
  void SetUp() override {
    if (ggml_backend_dev_count() == 0) ggml_backend_load_all();
    cpu_.reset(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
    if (!cpu_) GTEST_SKIP() << "this ggml has no CPU backend";
    reinterpret_cast<ggml_backend_set_n_threads_t>(Extension("ggml_backend_set_n_threads"))(
        cpu_.get(), 1);
  }

  void* Extension(const char* name) const {
    return ggml_backend_reg_get_proc_address(
        ggml_backend_dev_backend_reg(ggml_backend_get_device(cpu_.get())), name);
  }

  // One value stands for all.
  ggml_tensor* Make(ggml_type type, std::vector<int64_t> ne, std::vector<float> values) {
    ggml_tensor* tensor = ggml_new_tensor(c_, type, static_cast<int>(ne.size()), ne.data());
    values.resize(ggml_nelements(tensor), values.back());
    ggml_quantize_chunk(type, values.data(), tensor->data, 0, ggml_nrows(tensor), ne[0], nullptr);
    return tensor;
  }

  ggml_tensor* Rope(ggml_tensor* x, ggml_tensor* factors) {
    ggml_tensor* position = ggml_new_tensor_1d(c_, GGML_TYPE_I32, 1);
    *static_cast<int32_t*>(position->data) = 0;
    return ggml_rope_ext(c_, x, position, factors, 2, GGML_ROPE_TYPE_NORMAL, 0, 10000, 1, 0, 1, 0,
                         0);
  }

  // The result, and then `spare` floats that follow it. All of them start as kUntouched.
  std::vector<float> Compute(ggml_tensor* y, int64_t spare = 0) {
    std::vector<float> memory(ggml_nelements(y) + spare, kUntouched);
    for (ggml_tensor* t = y; t; t = t->view_src) t->data = memory.data();
    ggml_cgraph* graph = ggml_new_graph(c_);
    ggml_build_forward_expand(graph, y);
    EXPECT_TRUE(ggml_backend_supports_op(cpu_.get(), y));
    EXPECT_EQ(ggml_backend_graph_compute(cpu_.get(), graph), GGML_STATUS_SUCCESS);
    return memory;
  }

  ggml_context_ptr context_{ggml_init({size_t{1} << 22, nullptr, false})};
  ggml_context* c_ = context_.get();
  ggml_backend_ptr cpu_;
};

// The result has both images, and PyTorch's conv_transpose2d gives 6, 8.
TEST_F(GgmlBug, TransposedConv2dBatch) {
  ggml_tensor* w = Make(GGML_TYPE_F32, {1, 1, 1, 1}, {2});
  ggml_tensor* x = Make(GGML_TYPE_F32, {1, 1, 1, 2}, {3, 4});
  EXPECT_THAT(Compute(ggml_conv_transpose_2d_p0(c_, w, x, 1)), ElementsAre(6, 0));
}

// ggml.c labels the result [N, OC, OL], which is 1, 10, 2, 20.
TEST_F(GgmlBug, Conv1dBatchOrder) {
  ggml_tensor* w = Make(GGML_TYPE_F16, {1, 1, 2}, {1, 10});
  ggml_tensor* x = Make(GGML_TYPE_F32, {1, 1, 2}, {1, 2});
  EXPECT_THAT(Compute(ggml_conv_1d(c_, w, x, 1, 0, 1)), ElementsAre(1, 2, 10, 20));
}

// ggml.h pads as on a torus, so the row 1, 2 gives 2, 1, 2, 1, 2. The 9 lies before the tensor.
TEST_F(GgmlBug, CircularPadWrapsOnce) {
  ggml_tensor* x = ggml_view_1d(c_, Make(GGML_TYPE_F32, {3}, {9, 1, 2}), 2, sizeof(float));
  EXPECT_THAT(Compute(ggml_pad_ext_circular(c_, x, 3, 0, 0, 0, 0, 0, 0, 0)),
              ElementsAre(9, 1, 2, 1, 2));
}

// ggml.h reads a factor for each of n_dims / 2 pairs, and ggml.c asks for no more.
TEST_F(GgmlBug, RopeFactorsReadPast) {
  const auto page = static_cast<size_t>(getpagesize());
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  ggml_tensor* factor = Make(GGML_TYPE_F32, {1}, {1});
  factor->data = pages + page - sizeof(float);
  *static_cast<float*>(factor->data) = 1;
  EXPECT_THAT(Compute(Rope(Make(GGML_TYPE_F32, {2}, {1, 2}), factor)), ElementsAre(1, 2));
  EXPECT_EXIT(Compute(Rope(Make(GGML_TYPE_F32, {4}, {1}), factor)),
              testing::KilledBySignal(SIGSEGV), "");
  munmap(pages, 2 * page);
}

// The result has three elements. The 9 lies after the input, and lands after the output.
TEST_F(GgmlBug, RopeOddHead) {
  ggml_tensor* x = ggml_view_1d(c_, Make(GGML_TYPE_F32, {4}, {1, 2, 3, 9}), 3, 0);
  EXPECT_THAT(Compute(Rope(x, nullptr), 1), ElementsAre(1, 2, 3, 9));
}

// The work buffer holds 8 bytes for each expert and token. ggml-cpu.cpp means to return
// GGML_STATUS_ALLOC_FAILED, and to forget the old buffer, but its `new` throws.
TEST_F(GgmlBug, WorkBufferDangles) {
  const auto product = [&](int64_t size) {
    return ggml_mul_mat_id(c_, ggml_new_tensor_3d(c_, GGML_TYPE_F32, 1, 1, size),
                           ggml_new_tensor_3d(c_, GGML_TYPE_F32, 1, 1, size),
                           ggml_new_tensor_2d(c_, GGML_TYPE_I32, 1, size));
  };
  ggml_tensor* small = product(4096);
  for (int i = 0; i < 3; ++i) std::memset(small->src[i]->data, 0, ggml_nbytes(small->src[i]));
  EXPECT_THAT(Compute(small), Each(0));

  ggml_set_no_alloc(c_, true);
  ggml_cgraph* vast = ggml_new_graph(c_);
  ggml_build_forward_expand(vast, product(1 << 28));
  const auto after_failure = [&] {
    try {
      ggml_backend_graph_compute(cpu_.get(), vast);
    } catch (const std::bad_alloc&) {
      Compute(small);
    }
  };
  EXPECT_EXIT(after_failure(), testing::KilledBySignal(SIGSEGV), "");
}

// 32 terms of 2,048 / 64 make 1,024, as the same weights give in Q4_0.
TEST_F(GgmlBug, Q4_1SumsOverflow) {
  ggml_tensor* x = Make(GGML_TYPE_F32, {32}, {2048});
  EXPECT_THAT(Compute(ggml_mul_mat(c_, Make(GGML_TYPE_Q4_0, {32}, {1.0F / 64}), x)),
              ElementsAre(testing::FloatNear(1024, 1)));
  EXPECT_THAT(Compute(ggml_mul_mat(c_, Make(GGML_TYPE_Q4_1, {32}, {1.0F / 64}), x)),
              ElementsAre(INFINITY));
}

// ONNX and PyTorch send ties to even.
TEST_F(GgmlBug, RoundTiesAway) {
  EXPECT_THAT(Compute(ggml_round(c_, Make(GGML_TYPE_F32, {1}, {2.5}))), ElementsAre(3));
}

// What is right is what the same product gives from a plain buffer.
class GgmlBufferBug : public GgmlBug {
 protected:
  // The weights in the buffer type of this name, or null if it is missing or does not repack them.
  ggml_tensor* Packed(std::string_view name, ggml_tensor* plain) {
    const auto extras = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
        Extension("ggml_backend_dev_get_extra_bufts"));
    for (auto* type = extras(ggml_backend_get_device(cpu_.get())); *type; ++type) {
      if (ggml_backend_buft_name(*type) != name) continue;
      buffer_.reset(ggml_backend_buft_alloc_buffer(*type, 1 << 16));
      ggml_backend_buffer_clear(buffer_.get(), 0);
      ggml_tensor* packed = ggml_dup_tensor(c_, plain);
      packed->data = nullptr;
      ggml_backend_tensor_alloc(buffer_.get(), packed, ggml_backend_buffer_get_base(buffer_.get()));
      if (!packed->extra) return nullptr;
      ggml_backend_tensor_set(packed, plain->data, 0, ggml_nbytes(plain));
      return packed;
    }
    return nullptr;
  }

  ggml_backend_buffer_ptr buffer_;
};

TEST_F(GgmlBufferBug, AmxSingleBlock) {
  ggml_tensor* w = Make(GGML_TYPE_Q4_0, {32, 32}, {1});
  ggml_tensor* packed = Packed("AMX", w);
  if (!packed) GTEST_SKIP() << "it needs a CPU with AMX, and a ggml built for it";
  ggml_tensor* x = Make(GGML_TYPE_F32, {32, 32}, {127});
  EXPECT_THAT(Compute(ggml_mul_mat(c_, w, x)), Each(32 * 127));
  EXPECT_THAT(Compute(ggml_mul_mat(c_, packed, x)), Each(32 * 127 + kUntouched));
}

// The second of two batches is written four times as far in as it should be.
TEST_F(GgmlBufferBug, AmxBatchOffset) {
  ggml_tensor* w = Make(GGML_TYPE_Q4_0, {32, 32}, {1});
  ggml_tensor* packed = Packed("AMX", w);
  if (!packed) GTEST_SKIP() << "it needs a CPU with AMX, and a ggml built for it";
  ggml_tensor* x = Make(GGML_TYPE_F32, {32, 1, 2}, {127});
  EXPECT_THAT(Compute(ggml_mul_mat(c_, w, x)), Each(32 * 127));
  const std::vector<float> y = Compute(ggml_mul_mat(c_, packed, x), 96);
  EXPECT_EQ(y[0], 32 * 127);
  EXPECT_EQ(y[32], kUntouched);
  EXPECT_NE(y[128], kUntouched);
}

TEST_F(GgmlBufferBug, RepackFourthAxis) {
  ggml_tensor* w = Make(GGML_TYPE_Q4_0, {32, 32}, {1});
  ggml_tensor* packed = Packed("CPU_REPACK", w);
  if (!packed) GTEST_SKIP() << "it needs a ggml built for AVX2 or NEON";
  ggml_tensor* x = Make(GGML_TYPE_F32, {32, 1, 1, 2}, {127});
  EXPECT_THAT(Compute(ggml_mul_mat(c_, w, x)), Each(32 * 127));
  ggml_tensor* y = ggml_mul_mat(c_, packed, x);
  EXPECT_TRUE(ggml_backend_supports_op(cpu_.get(), y));
  ggml_set_abort_callback(Print);
  EXPECT_DEATH(Compute(y), "ne13 == 1");
}

// The child starts afresh, so that it alone loads Vulkan, and may take a software device.
TEST(GgmlVulkanBug, VulkanCopyS64) {
  constexpr int kNoDevice = 77;
  const auto copy = [] {
    setenv("GGML_VK_VISIBLE_DEVICES", "0", 0);
    ggml_set_abort_callback(Print);
    if (ggml_backend_dev_count() == 0) ggml_backend_load_all();
    ggml_backend_t vulkan = ggml_backend_init_by_name("Vulkan0", nullptr);
    if (!vulkan) {
      Print("no device");
      std::_Exit(kNoDevice);
    }
    ggml_context* c = ggml_init({size_t{1} << 20, nullptr, true});
    ggml_tensor* y = ggml_cont(c, ggml_new_tensor_1d(c, GGML_TYPE_I64, 2));
    ggml_cgraph* graph = ggml_new_graph(c);
    ggml_build_forward_expand(graph, y);
    ggml_backend_alloc_ctx_tensors(c, vulkan);
    if (ggml_backend_supports_op(vulkan, y)) ggml_backend_graph_compute(vulkan, graph);
    std::_Exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  bool absent = false;
  const auto aborted_or_absent = [&](int status) {
    absent = testing::ExitedWithCode(kNoDevice)(status);
    return absent || testing::KilledBySignal(SIGABRT)(status);
  };
  EXPECT_EXIT(copy(), aborted_or_absent, "ggml_type_size|no device");
  if (absent) GTEST_SKIP() << "it needs a Vulkan device, and a ggml built for it";
}

}  // namespace
