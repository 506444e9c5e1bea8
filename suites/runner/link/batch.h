// Requests that are encoded once and then sent to every variant.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/worker/protocol.h"
#include "suites/runner/trial.h"

namespace opcert {

class Batch {
 public:
  struct Entry {
    double weight = 1;
    std::vector<std::string> new_features;
    uint32_t revision = 0;            // Of the oldest worker that understands it, given its data.
    uint64_t bytes = 0;               // Of its tensors.
    const Trial* streamed = nullptr;  // If its frame has no data.
    const Case* test = nullptr;
  };

  // The trial must outlive the batch. A large one's inputs are made as a worker asks for them.
  void Add(const Trial& trial);
  void Add(const worker::Request& request, double weight);

  size_t Size() const { return entries_.size(); }
  const Entry& operator[](size_t i) const { return entries_[i]; }
  std::string_view Frames(size_t first, size_t end) const {
    return std::string_view(frames_).substr(starts_[first], starts_[end] - starts_[first]);
  }

 private:
  std::string frames_;
  std::vector<size_t> starts_{0};
  std::vector<Entry> entries_;
};

}  // namespace opcert
