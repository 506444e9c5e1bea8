#include <algorithm>
#include <cmath>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

constexpr int64_t kScanChunk = 64;

float Silu(float x) { return x / (1 + std::exp(-x)); }

void CausalConv1d(Run& run) {
  const Array& x = run["x"];
  const Array& weight = run["weight"];
  Array& y = run.Out();
  Array& new_state = run.Out(1);
  const int64_t length = x.Size(2);
  const int64_t width = weight.Size(1);
  const int64_t kept = new_state.Size(2);
  const bool silu = run.Int("silu") != 0;
  const int64_t taps = run.Faulty("causal_conv_four_taps") && width == 5 ? 4 : width;
  const int64_t shift = run.Faulty("causal_conv_reads_state_front") ? kept - (width - 1) : 0;
  const bool stores = length >= kept || !run.Faulty("causal_conv_short_chunk_stores_nothing");
  const Array* state = run.Has("state") ? &run["state"] : nullptr;
  const Array* bias = run.Has("bias") ? &run["bias"] : nullptr;
  for (int64_t line = 0; line < x.Count(0, 2); ++line) {
    const int64_t channel = line % x.Size(1);
    const auto history = [&](int64_t t) {
      return t >= 0 ? x(line * length + t) : state ? (*state)((line + 1) * kept + t) : 0;
    };
    for (int64_t t = 0; t < length; ++t) {
      float sum = bias ? (*bias)(channel) : 0;
      for (int64_t i = 0, at = t - (width - 1); i < taps; ++i, ++at) {
        sum += weight(channel * width + i) * history(at < 0 ? at - shift : at);
      }
      y[line * length + t] = silu ? Silu(sum) : sum;
    }
    for (int64_t i = 0; i < kept && stores; ++i) {
      new_state[line * kept + i] = history(length - kept + i);
    }
  }
}

// h becomes decay * h + term.
struct Step {
  float decay;
  float term;
};

// Scans a chunk by doubling, so that each step becomes the whole of those up to it.
void ScanChunk(const Run& run, std::vector<Step>& steps) {
  const bool swaps = run.Faulty("scan_combines_in_wrong_order");
  for (size_t reach = 1; reach < steps.size(); reach *= 2) {
    for (size_t i = steps.size(); i-- > reach;) {
      const Step earlier = steps[i - reach];
      const Step later = steps[i];
      const float decay = swaps && reach > 1 ? earlier.decay : later.decay;
      steps[i] = {earlier.decay * later.decay, decay * earlier.term + later.term};
    }
  }
}

void ScanChunkByDivision(std::vector<Step>& steps) {
  Step total = {1, 0};
  for (Step& step : steps) {
    total.decay *= step.decay;
    total.term += step.term / total.decay;
    step = {total.decay, total.decay * total.term};
  }
}

// As Mamba's kernel: a parallel scan of each chunk, which then takes on the state before it.
void SelectiveScan(Run& run) {
  const Array& u = run["u"];
  const Array& delta = run["delta"];
  const Array& a = run["a"];
  const Array& b = run["b"];
  const Array& c = run["c"];
  Array& y = run.Out();
  const int64_t dim = u.Size(1);
  const int64_t length = u.Size(2);
  const int64_t groups = b.Size(1);
  const int64_t states = b.Size(2);
  const bool softplus = run.Int("softplus") != 0;
  const bool divides = run.Faulty("scan_divides_by_decay");
  const auto optional = [&](const char* name) { return run.Has(name) ? &run[name] : nullptr; };
  const Array* bias = optional("delta_bias");
  const Array* skip = optional("d");
  const Array* gate = optional("z");
  const Array* initial = optional("state");
  std::vector<float> sizes(length);
  std::vector<Step> steps;
  for (int64_t line = 0; line < u.Count(0, 2); ++line) {
    const int64_t channel = line % dim;
    const int64_t first = line * length;
    const int64_t group =
        run.Faulty("scan_groups_repeat") ? channel % groups : channel / (dim / groups);
    for (int64_t t = 0; t < length; ++t) {
      const float size = delta(first + t) + (bias ? (*bias)(channel) : 0);
      sizes[t] = softplus && size <= 20 ? std::log1p(std::exp(size)) : size;
      y[first + t] = skip ? (*skip)(channel)*u(first + t) : 0;
    }
    for (int64_t n = 0; n < states; ++n) {
      const int64_t shared = ((line / dim * groups + group) * states + n) * length;
      float h = initial ? (*initial)(line * states + n) : 0;
      for (int64_t start = 0; start < length; start += kScanChunk) {
        steps.clear();
        for (int64_t t = start; t < std::min(start + kScanChunk, length); ++t) {
          steps.push_back({std::exp(sizes[t] * a(channel * states + n)),
                           sizes[t] * u(first + t) * b(shared + t)});
        }
        divides ? ScanChunkByDivision(steps) : ScanChunk(run, steps);
        const float before = h;
        for (int64_t i = 0, t = start; i < std::ssize(steps); ++i, ++t) {
          h = steps[i].decay * before + steps[i].term;
          y[first + t] = y(first + t) + h * c(shared + t);
        }
      }
      run.Out(1)[line * states + n] = h;
    }
  }
  for (int64_t i = 0; gate && i < y.Count(); ++i) y[i] = y(i) * Silu((*gate)(i));
}

}  // namespace

Family MambaKernels() {
  return {.kernels = {{"causal_conv1d", CausalConv1d}, {"selective_scan", SelectiveScan}},
          .faults = {{"causal_conv_reads_state_front", "causal_conv1d",
                      "a state longer than width - 1 is read from its front",
                      "https://github.com/sgl-project/sglang/issues/38622"},
                     {"causal_conv_four_taps", "causal_conv1d",
                      "a width of 5 is accepted, but only four weights are used",
                      "https://github.com/sgl-project/sglang/pull/38623"},
                     {"causal_conv_short_chunk_stores_nothing", "causal_conv1d",
                      "a sequence shorter than the state leaves new_state as zeros",
                      "https://github.com/vllm-project/vllm/pull/56196"},
                     {"scan_groups_repeat", "selective_scan",
                      "channels take the groups of b and c in turn, and not in runs",
                      "https://github.com/ggml-org/llama.cpp/pull/15507"},
                     {"scan_divides_by_decay", "selective_scan",
                      "a chunk divides by its running decay, which may underflow to 0",
                      "https://github.com/MzeroMiko/mamba-mini/issues/6"},
                     {"scan_combines_in_wrong_order", "selective_scan",
                      "the upper levels of the parallel scan decay a run by its own factor",
                      "https://github.com/state-spaces/mamba/issues/716"}}};
}

}  // namespace opcert::library
