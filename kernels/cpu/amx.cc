#include "kernels/cpu/amx.h"

#include <stdexcept>

#if defined(__x86_64__) && defined(__linux__)

// GCC 12 warns of the undefined vectors in its own intrinsics.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif

#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

#define OPCERT_AMX gnu::target("amx-tile,amx-int8,avx512f,avx512bw,avx512vl,avx512vbmi")
#define OPCERT_AMX_INLINE OPCERT_AMX, gnu::always_inline

namespace opcert::kernels::cpu {
namespace {

// Of Linux's arch_prctl, since 5.16.
constexpr int kGetSupportedState = 0x1021;
constexpr int kRequestState = 0x1023;
constexpr int kTileState = 18;

constexpr int64_t kTileRows = 16;
constexpr int64_t kTileBytes = 64;  // Of a row.
constexpr int64_t kSide = 32;       // A square of sums is two tiles each way.
constexpr int64_t kMostBlockRows = 256;
constexpr int64_t kNearBytes = 32 << 10;     // A share of a level 1 cache.
constexpr int64_t kCachedBytes = 512 << 10;  // A share of a level 2 cache.

struct alignas(64) TileConfig {
  uint8_t palette = 1;
  uint8_t reserved[15] = {};
  uint16_t bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};

// GCC does not know that the tile instructions read memory.
void FinishWrites() { std::atomic_signal_fence(std::memory_order_seq_cst); }

// Sixteen rows of A. Step k of the reduction loads a tile at start + offsets[k].
struct Strip {
  const uint8_t* start;
  int64_t stride;
  const int64_t* offsets;
};

// Where the steps of the reduction lie, in a row as given and in its copy.
struct Steps {
  explicit Steps(const Gemm& g) : run(4 * g.b.Depth() / std::ssize(g.taps)) {
    for (int64_t at = 0; at < 4 * g.b.Depth(); at += kTileBytes) copied.push_back(at);
    if (g.taps.size() > 1 && run % kTileBytes != 0) return;
    for (const int64_t at : copied) in_place.push_back(g.taps[at / run] + at % run);
  }

  // An odd number of cache lines, so that a tile's rows fall in different sets.
  int64_t CopyStride() const { return ((std::ssize(copied) + 1) | 1) * kTileBytes; }

  int64_t run;  // In bytes.
  std::vector<int64_t> copied;
  std::vector<int64_t> in_place;  // Empty if a step would span two taps.
};

// The rows from `first` on. Whatever a tile holds beyond the reduction meets zeros in B, but it
// must not lie beyond the matrix, whose last row is `last`.
[[OPCERT_AMX]] Strip StripOf(const Gemm& g, const Steps& steps, int64_t first, int64_t offset,
                             const uint8_t* last, uint8_t* copy) {
  const int64_t count = std::min(kTileRows, g.a.count - first);
  const uint8_t* rows[kTileRows];
  if (count == kTileRows && !steps.in_place.empty() && first % g.a.width + count <= g.a.width) {
    g.a.Find(first, 1, offset, rows);
    if (last - rows[0] >= (count - 1) * g.a.step + (-steps.run & (kTileBytes - 1))) {
      return {rows[0], g.a.step, steps.in_place.data()};
    }
  }
  g.a.Find(first, count, offset, rows);
  const int64_t stride = steps.CopyStride();
  const int64_t whole = (steps.run - 1) & -kTileBytes;
  const __mmask64 rest = ~0ULL >> (whole + kTileBytes - steps.run);
  const std::span<const int64_t> taps = g.taps;
  for (int64_t r = 0; r < count; ++r) {
    uint8_t* to = copy + r * stride;
    const uint8_t* row = rows[r];
    for (const int64_t tap : taps) {
      for (int64_t i = 0; i < whole; i += kTileBytes) {
        _mm512_storeu_si512(to + i, _mm512_loadu_si512(row + tap + i));
      }
      _mm512_storeu_si512(to + whole, _mm512_maskz_loadu_epi8(rest, row + tap + whole));
      to += steps.run;
    }
  }
  return {copy, stride, steps.copied.data()};
}

// Where a square of sums goes.
struct Square {
  uint8_t* y = nullptr;
  const float* multiplier = nullptr;
  int64_t rows = 0, columns = 0;
};

// Turns a square of sums into bytes, a few rows at a time.
class Requantizer {
 public:
  [[OPCERT_AMX_INLINE]] Requantizer(const Gemm& g, const int32_t* sums, const Square& square)
      : sums_(sums),
        end_(sums + square.rows * kSide),
        y_(square.y),
        y_stride_(g.y_stride),
        kept_(static_cast<__mmask32>((1ULL << square.columns) - 1)),
        left_(_mm512_loadu_ps(square.multiplier)),
        right_(square.columns > kTileRows ? _mm512_loadu_ps(square.multiplier + kTileRows) : left_),
        high_(_mm512_set1_ps(g.epilogue.high)),
        low_(_mm512_set1_epi16(static_cast<int16_t>(g.epilogue.low))),
        order_(_mm512_loadu_si512(kOrder)),
        zero_point_(_mm256_set1_epi8(static_cast<char>(g.epilogue.zero_point))) {}

  [[OPCERT_AMX_INLINE]] void Rows(int64_t count) {
#pragma GCC unroll 4
    for (int64_t r = 0; r < count; ++r, sums_ += kSide, done_ += y_stride_) {
      if (sums_ == end_) return;
      const __m512i halves =
          _mm512_packs_epi32(Rounded(sums_, left_), Rounded(sums_ + kTileRows, right_));
      const __m512i bytes = _mm512_permutexvar_epi8(order_, _mm512_max_epi16(halves, low_));
      _mm256_mask_storeu_epi8(y_ + done_, kept_,
                              _mm256_add_epi8(_mm512_castsi512_si256(bytes), zero_point_));
    }
  }

 private:
  // Packing alternates four of the left with four of the right. This takes their low bytes.
  static constexpr uint8_t kOrder[64] = {0,  2,  4,  6,  16, 18, 20, 22, 32, 34, 36,
                                         38, 48, 50, 52, 54, 8,  10, 12, 14, 24, 26,
                                         28, 30, 40, 42, 44, 46, 56, 58, 60, 62};

  // Ties go to even. What is too low for s32 becomes its least value.
  [[OPCERT_AMX_INLINE]] __m512i Rounded(const int32_t* sums, __m512 multiplier) const {
    const __m512 steps = _mm512_mul_ps(_mm512_cvtepi32_ps(_mm512_load_si512(sums)), multiplier);
    return _mm512_cvtps_epi32(_mm512_min_ps(high_, steps));
  }

  const int32_t* sums_;
  const int32_t* end_;
  uint8_t* y_;
  int64_t y_stride_;
  int64_t done_ = 0;
  __mmask32 kept_;
  __m512 left_, right_, high_;
  __m512i low_, order_;
  __m256i zero_point_;
};

// Multiplies one square after another. Each is requantized on the vector unit, between the tile
// instructions of the next. Tiles 0 to 3 hold sums, 4 and 5 hold A, and 6 and 7 hold B.
class Pipeline {
 public:
  [[OPCERT_AMX]] Pipeline(const Gemm& g, int64_t steps)
      : g_(g),
        steps_(steps),
        rows_per_step_(DivideUp(kSide - 6 * kRowsPerMove, steps)),
        streams_(4 * g.b.Depth() * g.b.Columns() > kNearBytes),
        waiting_{.multiplier = g.epilogue.multiplier} {
    static constexpr TileConfig kConfig;
    _tile_loadconfig(&kConfig);
  }

  [[OPCERT_AMX]] ~Pipeline() {
    Requantizer(g_, sums_[turn_], waiting_).Rows(kSide);
    _tile_release();
  }

  [[OPCERT_AMX]] void Push(const Strip* strips, const uint32_t* panel, const int32_t* bias,
                           const Square& square) {
    Requantizer previous(g_, sums_[turn_], waiting_);
    const bool tall = square.rows > kTileRows;
    const bool wide = square.columns > kTileRows;
    const Strip upper = strips[0];
    const Strip lower = strips[tall];
    const int64_t b_stride = wide ? 2 * kTileBytes : kTileBytes;
    const auto* b = reinterpret_cast<const uint8_t*>(panel);
    // A stride of 0 repeats the bias in every row.
    _tile_loadd(0, bias, 0);
    if (wide) _tile_loadd(1, bias + kTileRows, 0);
    previous.Rows(kRowsPerMove);
    if (tall) _tile_loadd(2, bias, 0);
    if (tall && wide) _tile_loadd(3, bias + kTileRows, 0);
    previous.Rows(kRowsPerMove);
    for (int64_t k = 0; k < steps_; ++k, b += kTileRows * b_stride) {
      _tile_loadd(4, upper.start + upper.offsets[k], upper.stride);
      if (streams_) {
        _tile_stream_loadd(6, b, b_stride);
        _tile_dpbusd(0, 4, 6);
        if (wide) _tile_stream_loadd(7, b + kTileBytes, b_stride);
      } else {
        _tile_loadd(6, b, b_stride);
        _tile_dpbusd(0, 4, 6);
        if (wide) _tile_loadd(7, b + kTileBytes, b_stride);
      }
      if (wide) _tile_dpbusd(1, 4, 7);
      if (tall) {
        _tile_loadd(5, lower.start + lower.offsets[k], lower.stride);
        _tile_dpbusd(2, 5, 6);
        if (wide) _tile_dpbusd(3, 5, 7);
      }
      previous.Rows(rows_per_step_);
    }
    turn_ ^= 1;
    int32_t* const sums = sums_[turn_];
    _tile_stored(0, sums, 4 * kSide);
    previous.Rows(kRowsPerMove);
    if (wide) _tile_stored(1, sums + kTileRows, 4 * kSide);
    previous.Rows(kRowsPerMove);
    if (tall) _tile_stored(2, sums + kTileRows * kSide, 4 * kSide);
    previous.Rows(kRowsPerMove);
    if (tall && wide) _tile_stored(3, sums + kTileRows * kSide + kTileRows, 4 * kSide);
    previous.Rows(kRowsPerMove);
    waiting_ = square;
  }

 private:
  static constexpr int64_t kRowsPerMove = 3;  // Requantized after a load or store of sums.

  alignas(64) int32_t sums_[2][kSide * kSide] = {};
  const Gemm& g_;
  const int64_t steps_, rows_per_step_;
  const bool streams_;  // B would push A out of level 1.
  Square waiting_;
  int turn_ = 0;
};

// A task is one block of rows, of one group, times one panel.
struct TileTasks {
  TileTasks(const Gemm& g, const Steps& steps) : panels(DivideUp(g.b.Columns(), kSide)) {
    // If B stays in cache, a square's rows stay in level 1. If not, tall blocks fetch B less often.
    const bool cached = 4 * g.b.Depth() * g.b.Columns() <= kCachedBytes;
    rows =
        std::clamp(cached ? 0 : kCachedBytes / steps.CopyStride() & -kSide, kSide, kMostBlockRows);
    count = DivideUp(g.a.count, rows) * g.groups * panels;
  }

  int64_t panels, rows, count;
};

[[OPCERT_AMX]] void RunTileTasks(const Gemm& g, const Steps& steps, const TileTasks& tasks,
                                 int64_t begin, int64_t end, uint8_t* copies) {
  Strip strips[kMostBlockRows / kTileRows];
  const uint8_t* last = nullptr;
  g.a.Find(g.a.count - 1, 1, (g.groups - 1) * g.group_step, &last);
  Pipeline pipeline(g, std::ssize(steps.copied));
  for (int64_t task = begin; task < end;) {
    const int64_t group = task / tasks.panels % g.groups;
    const int64_t first = task / tasks.panels / g.groups * tasks.rows;
    const int64_t count = std::min(tasks.rows, g.a.count - first);
    for (int64_t r = 0; r < count; r += kTileRows) {
      strips[r / kTileRows] =
          StripOf(g, steps, first + r, group * g.group_step, last, copies + r * steps.CopyStride());
    }
    FinishWrites();
    for (int64_t panel = task % tasks.panels; panel < tasks.panels && task < end; ++panel, ++task) {
      const int64_t column = panel * kSide;
      const int64_t channel = group * g.b.Columns() + column;
      for (int64_t r = 0; r < count; r += kSide) {
        pipeline.Push(strips + r / kTileRows, g.b.Panel(g.first_matrix + group, column),
                      static_cast<const int32_t*>(g.epilogue.bias) + channel,
                      {.y = static_cast<uint8_t*>(g.y) + (first + r) * g.y_stride + channel,
                       .multiplier = g.epilogue.multiplier + channel,
                       .rows = std::min(kSide, count - r),
                       .columns = std::min(kSide, g.b.Columns() - column)});
      }
    }
  }
}

}  // namespace

bool HasAmx() {
  unsigned a = 0, b = 0, c = 0, d = 0;
  constexpr unsigned kTilesAndInt8 = 3U << 24;
  uint64_t states = 0;
  return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vl") &&
         __get_cpuid_count(7, 0, &a, &b, &c, &d) && (d & kTilesAndInt8) == kTilesAndInt8 &&
         syscall(SYS_arch_prctl, kGetSupportedState, &states) == 0 && (states >> kTileState & 1);
}

void EnableAmx() {
  if (!HasAmx()) throw std::runtime_error("this machine has no AMX");
  if (syscall(SYS_arch_prctl, kRequestState, kTileState) != 0) {
    throw std::system_error(errno, std::generic_category(), "the system refuses AMX's tiles");
  }
}

void MultiplyOnAmx(const Gemm& gemm, ThreadPool& pool, Buffer& copies) {
  const Steps steps(gemm);
  const TileTasks tasks(gemm, steps);
  const int64_t share = tasks.rows * steps.CopyStride();
  auto* memory = copies.Reserve<uint8_t>(pool.Threads() * share);
  pool.Split(tasks.count, gemm.a.count * gemm.groups * gemm.b.Depth() * gemm.b.Columns(),
             [&](int64_t begin, int64_t end, int part) {
               RunTileTasks(gemm, steps, tasks, begin, end, memory + part * share);
             });
}

}  // namespace opcert::kernels::cpu

#else

namespace opcert::kernels::cpu {

bool HasAmx() { return false; }
void EnableAmx() { throw std::runtime_error("this machine has no AMX"); }
void MultiplyOnAmx(const Gemm& /*gemm*/, ThreadPool& /*pool*/, Buffer& /*copies*/) { EnableAmx(); }

}  // namespace opcert::kernels::cpu

#endif
