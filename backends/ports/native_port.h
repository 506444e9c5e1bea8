// What the C++ ports share: refusals as exceptions, and a few readings of a call.
#pragma once

#include <opcert/backend.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace opcert::port {

struct Refusal : std::runtime_error {
  Refusal(opcert_status code, const std::string& reason) : runtime_error(reason), status(code) {}
  opcert_status status;
};

inline void Support(bool condition, const char* otherwise) {
  if (!condition) throw Refusal(OPCERT_UNSUPPORTED, otherwise);
}

inline void Require(bool condition, const char* otherwise) {
  if (!condition) throw Refusal(OPCERT_INVALID, otherwise);
}

// Runs the body of a callback, from which no exception may leave.
template <class Body>
opcert_status Guarded(opcert_host* host, Body body) {
  try {
    body();
    return OPCERT_OK;
  } catch (const Refusal& refusal) {
    return opcert_refuse(host, refusal.status, refusal.what());
  } catch (const std::exception& error) {
    return opcert_refuse(host, OPCERT_ERROR, error.what());
  }
}

inline bool IsInteger(const opcert_tensor& tensor) { return tensor.type > OPCERT_BF16; }

class Call {
 public:
  explicit Call(const opcert_call* call) : call_(call) {}

  std::string_view Op() const { return call_->op; }
  opcert_host* Host() const { return call_->host; }
  const opcert_tensor& X() const { return *call_->inputs[0]; }
  const opcert_tensor& Y() const { return *call_->outputs[0]; }
  const opcert_tensor& Output(int32_t index) const { return *call_->outputs[index]; }
  const opcert_tensor* Find(const char* name) const { return opcert_input(call_, name); }
  const opcert_tensor& operator[](const char* name) const { return *Find(name); }
  int64_t Int(const char* name, int32_t index = 0) const { return opcert_int(call_, name, index); }
  float Real(const char* name) const { return static_cast<float>(opcert_real(call_, name)); }
  std::string_view Word(const char* name) const { return opcert_word(call_, name); }
  float Scale(const char* name) const { return *static_cast<const float*>(Find(name)->data); }
  int32_t ZeroPoint(const char* name) const {
    return *static_cast<const int32_t*>(Find(name)->data);
  }
  void Declare(const char* name, const char* value) const { Host()->declare(Host(), name, value); }

  // The port computes with sizes and groups before the engine sees them.
  void RequireSizes() const {
    for (int32_t i = 0; i <= call_->input_count; ++i) {
      const opcert_tensor& tensor = i < call_->input_count ? *call_->inputs[i] : Y();
      for (int32_t axis = 0; axis < tensor.rank; ++axis) {
        Require(tensor.shape[axis] >= 1, "a size is below 1");
      }
    }
    if (!opcert_find(call_, "groups")) return;
    const int64_t groups = Int("groups");
    Require(groups >= 1 && X().shape[1] % groups == 0 && Y().shape[1] % groups == 0,
            "groups does not divide the channels");
  }

  // Top, left, bottom, right. An engine without ceil mode gets it as more padding at the end.
  std::array<int64_t, 4> Pads() const {
    std::array<int64_t, 4> pads = {Int("pad", 0), Int("pad", 1), Int("pad", 2), Int("pad", 3)};
    for (int32_t axis = 0; axis < 2 && Int("ceil"); ++axis) {
      const int64_t reach = (Y().shape[2 + axis] - 1) * Int("stride", axis) +
                            (Int("k", axis) - 1) * Int("dilation", axis) + 1;
      pads[2 + axis] = std::max<int64_t>(0, reach - X().shape[2 + axis] - pads[axis]);
    }
    return pads;
  }

  bool Padded() const { return Pads() != std::array<int64_t, 4>{}; }
  bool Overhangs() const { return Pads()[2] > Int("pad", 2) || Pads()[3] > Int("pad", 3); }

 private:
  const opcert_call* call_;
};

// The number of elements in axes `begin` up to `end`.
inline int64_t Extent(const opcert_tensor& tensor, int64_t begin, int64_t end) {
  int64_t count = 1;
  for (int64_t axis = begin; axis < end; ++axis) count *= tensor.shape[axis];
  return count;
}

inline bool AllEqual(const opcert_tensor& tensor, double value) {
  for (int64_t i = 0; i < opcert_count(&tensor); ++i) {
    if (opcert_load(&tensor, i) != value) return false;
  }
  return true;
}

inline int32_t Axis(const Call& call) {
  Require(call.Int("axis") >= 0 && call.Int("axis") < call.X().rank, "axis is out of range");
  return static_cast<int32_t>(call.Int("axis"));
}

}  // namespace opcert::port
