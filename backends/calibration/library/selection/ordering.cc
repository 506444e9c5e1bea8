#include <bit>
#include <limits>

#include "backends/calibration/library/axis_lines.h"
#include "backends/calibration/library/families.h"
#include "backends/calibration/library/selection/ranking.h"

namespace opcert::library {
namespace {

using Line = std::vector<double>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool IsReal(const Array& x) {
  return x.type == OPCERT_F32 || x.type == OPCERT_F16 || x.type == OPCERT_BF16;
}

int64_t Greatest(const Run& run, const Line& line) {
  const bool last = run.Word("ties") != "first";
  const bool by_thread = run.Faulty("argmax_ties_by_thread");
  const bool by_sign = run.Faulty("argmax_orders_zeros");
  int64_t best = 0;
  for (int64_t i = 1; i < std::ssize(line); ++i) {
    const double a = line[i];
    const double b = line[best];
    bool wins = std::isnan(a) || a > b;
    if (a == b || (std::isnan(a) && std::isnan(b))) {
      wins = last || (by_thread && i % 256 < best % 256);
      if (by_sign && a == 0 && std::signbit(a) != std::signbit(b)) wins = std::signbit(b);
    }
    if (wins) best = i;
  }
  if (run.Faulty("argmax_starts_above_zero") && IsReal(run["x"]) && line[best] <= 0) return -1;
  if (run.Faulty("argmax_keeps_sentinel") && line[best] == -kInfinity) return INT32_MAX;
  return best;
}

void ArgExtreme(Run& run, double sign) {
  const AxisLines lines(run["x"], run.Int("axis"));
  for (int64_t l = 0; l < lines.count; ++l) {
    Line line = lines.Read(run["x"], l);
    for (double& element : line) element *= sign;
    run.Out()[l] = static_cast<double>(Greatest(run, line));
  }
}

// A radix select sorts on only the first 4096 of the elements that share the threshold's sign,
// exponent and two leading bits.
void DropOverflow(const Line& line, int64_t k, Sizes& order) {
  const auto bucket = [&](int64_t i) { return std::bit_cast<uint64_t>(line[i]) >> 50; };
  const uint64_t threshold = bucket(order[k - 1]);
  std::vector<bool> dropped(line.size());
  for (int64_t i = 0, held = 0; i < std::ssize(line); ++i) {
    dropped[i] = bucket(i) == threshold && ++held > 4096;
  }
  std::ranges::stable_partition(order, [&](int64_t i) { return !dropped[i]; });
}

// rank(line) gives the positions of at least as many as the outputs hold.
template <class Rank>
void Select(Run& run, Rank rank) {
  const AxisLines from(run["x"], run.Int("axis"));
  const AxisLines to(run.Out(), run.Int("axis"));
  for (int64_t l = 0; l < from.count; ++l) {
    Line line = from.Read(run["x"], l);
    const Sizes order = rank(line);
    for (int64_t place = 0; place < to.length; ++place) {
      run.Out(0)[to.At(l, place)] = line[order[place]];
      run.Out(1)[to.At(l, place)] = static_cast<double>(order[place]);
    }
  }
}

// The later of equal elements comes first.
Sizes RankingFromBack(const Line& line, int64_t count, bool largest) {
  Sizes order = Ranking(Line(line.rbegin(), line.rend()), count, largest);
  for (int64_t& position : order) position = std::ssize(line) - 1 - position;
  return order;
}

// It uses each freedom that a case leaves.
void TopK(Run& run) {
  const int64_t k = run.Int("k");
  const bool largest = run.Int("largest") != 0;
  const bool from_back = !run.Int("stable") || (run.Faulty("top_k_compares_pairs") && largest);
  const bool overflows = run.Faulty("top_k_bucket_overflows");
  const bool sorted = run.Int("sorted") != 0;
  Select(run, [&](const Line& line) {
    const int64_t count = overflows ? std::ssize(line) : k;
    Sizes order = from_back ? RankingFromBack(line, count, largest) : Ranking(line, count, largest);
    if (overflows) DropOverflow(line, k, order);
    if (!sorted) std::sort(order.begin(), order.begin() + k);
    return order;
  });
}

void Sort(Run& run) {
  const bool descending = run.Int("descending") != 0;
  const bool stable = run.Int("stable") != 0;
  const bool pads = run.Faulty("sort_returns_padding") && !stable;
  Select(run, [&](Line& line) {
    if (pads) line.resize(std::bit_ceil(line.size()), descending ? -kInfinity : kInfinity);
    const int64_t n = std::ssize(line);
    return stable ? Ranking(line, n, descending) : RankingFromBack(line, n, descending);
  });
}

}  // namespace

Family OrderingKernels() {
  return {
      .kernels = {{"argmax", [](Run& run) { ArgExtreme(run, 1); }},
                  {"argmin", [](Run& run) { ArgExtreme(run, -1); }},
                  {"top_k", TopK},
                  {"sort", Sort}},
      .faults = {
          {"argmax_starts_above_zero", "argmax", "the search starts from the least positive float",
           "https://github.com/microsoft/CNTK/pull/2280"},
          {"argmax_keeps_sentinel", "argmax", "a line of -inf gives the index 2^31 - 1",
           "https://github.com/microsoft/onnxruntime/issues/31161"},
          {"argmax_ties_by_thread", "argmax",
           "a tie goes to the lowest of 256 threads, and not to the lowest index",
           "https://github.com/NVIDIA/TensorRT-Model-Connect/pull/1157"},
          {"argmax_orders_zeros", "argmax", "0 counts as greater than -0",
           "https://github.com/signalnine/q27/pull/14"},
          {"top_k_compares_pairs", "top_k", "of equal greatest elements, the later comes first",
           "https://github.com/NervanaSystems/ngraph/pull/2710"},
          {"top_k_bucket_overflows", "top_k",
           "a radix select loses the candidates beyond 4096 in the threshold's bucket",
           "https://github.com/sgl-project/sglang/issues/36807"},
          {"sort_returns_padding", "sort",
           "the infinities that pad a line to a power of two tie with real ones",
           "https://github.com/tenstorrent/tt-metal/issues/53326"}}};
}

}  // namespace opcert::library
