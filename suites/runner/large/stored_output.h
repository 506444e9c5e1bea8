// An output as the backend wrote it, read a part at a time.
#pragma once

#include "reference/program/box.h"
#include "reference/tensor/layout.h"

namespace opcert {

struct StoredOutput {
  // Calls visit(index in the box, elements) for all of the box, in order.
  template <class Visit>
  void ForEachPart(const Box& box, Visit visit) const {
    constexpr int64_t kPart = 2048;
    std::vector<double> values(kPart);
    ForEachRun(spec.shape, box, [&](int64_t to, int64_t from, int64_t count) {
      for (int64_t done = 0; done < count; done += kPart) {
        const std::span<double> part(values.data(), std::min(kPart, count - done));
        UnpackPart(spec, bytes, from + done, part);
        visit(to + done, std::span<const double>(part));
      }
    });
  }

  std::vector<double> Read(const Box& box) const {
    std::vector<double> values(ElementCount(box.shape));
    ForEachRun(spec.shape, box, [&](int64_t to, int64_t from, int64_t count) {
      UnpackPart(spec, bytes, from, std::span(values).subspan(to, count));
    });
    return values;
  }

  const TensorSpec& spec;
  std::string_view bytes;
};

}  // namespace opcert
