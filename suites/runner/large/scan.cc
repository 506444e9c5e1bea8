#include "suites/runner/large/scan.h"

#include <array>
#include <cmath>

#include "generators/data/random.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

constexpr int64_t kChunk = 1 << 18;
constexpr int64_t kPart = 2048;

enum Sign : uint8_t { kNotFinite, kPoison, kLarge, kRun, kSigns };

struct Sighting {
  double weight = 0;
  int64_t index = 0;
};

// The most striking element of a chunk, by each sign.
using Sightings = std::array<Sighting, kSigns>;

Sightings ScanChunk(const StoredOutput& output, double poison, int64_t first, int64_t end) {
  Sightings seen;
  const auto see = [&](Sign sign, double weight, int64_t index) {
    if (weight > seen[sign].weight) seen[sign] = {weight, index};
  };
  // Where many are rightly so, these must not all come from one corner.
  const auto lot = [](int64_t index) { return static_cast<double>(Mix(index + 1)); };
  std::array<double, kPart> values;
  double last = kNan;
  int64_t run = 0;
  for (int64_t index = first; index < end;) {
    const std::span<double> part(values.data(), std::min(kPart, end - index));
    UnpackPart(output.spec, output.bytes, index, part);
    for (const double value : part) {
      if (!std::isfinite(value) || value == poison) [[unlikely]] {
        see(value == poison ? kPoison : kNotFinite, lot(index), index);
      } else {
        see(kLarge, std::abs(value), index);
      }
      run = value == last ? run + 1 : 0;
      if (run > 2) see(kRun, static_cast<double>(run), index - run / 2);
      last = value;
      ++index;
    }
  }
  return seen;
}

}  // namespace

std::vector<Suspect> Scan(const StoredOutput& output, double poison, int64_t count,
                          int64_t threads) {
  const int64_t elements = ElementCount(output.spec.shape);
  std::vector<Sightings> chunks((elements + kChunk - 1) / kChunk);
  ParallelFor(threads, std::ssize(chunks), [&](int64_t chunk) {
    if (WasInterrupted()) throw Interrupted();
    const int64_t first = chunk * kChunk;
    chunks[chunk] = ScanChunk(output, poison, first, std::min(first + kChunk, elements));
  });
  std::vector<Suspect> all;
  for (size_t sign = 0; sign < kSigns; ++sign) {
    std::vector<Suspect> suspects;
    for (const Sightings& seen : chunks) {
      const auto [weight, index] = seen[sign];
      if (weight > 0) suspects.push_back({weight, Box::Element(output.spec.shape, index)});
    }
    KeepHeaviest(suspects, count / kSigns);
    all.insert(all.end(), suspects.begin(), suspects.end());
  }
  return all;
}

}  // namespace opcert
