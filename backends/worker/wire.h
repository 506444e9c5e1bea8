// Frames: a header, then a message's fields in order, little-endian, with lengths before lists.
#pragma once

#include <bit>
#include <cstring>
#include <stdexcept>
#include <string_view>

#include "backends/worker/protocol.h"

namespace opcert::worker {

static_assert(std::endian::native == std::endian::little);

struct FrameHeader {
  static constexpr uint32_t kMagic = 0x7443704F;
  uint32_t magic = kMagic;
  Tag tag = Tag::kHello;
  uint64_t length = 0;
};

template <class T>
void Put(const T& value, std::string& out) {
  if constexpr (requires { value.Fields(); }) {
    std::apply([&](const auto&... fields) { (Put(fields, out), ...); }, value.Fields());
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else {
    Put(uint64_t{value.size()}, out);
    using Item = typename T::value_type;
    if constexpr (std::is_arithmetic_v<Item>) {
      out.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(Item));
    } else {
      for (const Item& item : value) Put(item, out);
    }
  }
}

inline void Take(std::string_view& in, void* to, uint64_t bytes) {
  if (bytes > in.size()) throw std::runtime_error("a frame is cut short");
  if (bytes > 0) std::memcpy(to, in.data(), bytes);
  in.remove_prefix(bytes);
}

template <class T>
void Get(std::string_view& in, T& value) {
  if constexpr (requires { value.Fields(); }) {
    std::apply([&](auto&... fields) { (Get(in, fields), ...); }, value.Fields());
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    Take(in, &value, sizeof value);
  } else {
    uint64_t count = 0;
    Get(in, count);
    if (count > in.size()) throw std::runtime_error("a frame is cut short");
    value.resize(count);
    using Item = typename T::value_type;
    if constexpr (std::is_arithmetic_v<Item>) {
      Take(in, value.data(), count * sizeof(Item));
    } else {
      for (Item& item : value) Get(in, item);
    }
  }
}

// Calls visit(member) for each added member, at any depth.
template <class T, class Visit>
void ForEachAdded(T& value, const Visit& visit) {
  if constexpr (requires { value.Fields(); }) {
    std::apply([&](auto&... fields) { (ForEachAdded(fields, visit), ...); }, value.Fields());
    if constexpr (requires { value.AddedFields(); }) {
      std::apply([&](auto&... fields) { (visit(fields), ...); }, value.AddedFields());
    }
  } else if constexpr (requires { value.front().Fields(); }) {
    for (auto& item : value) ForEachAdded(item, visit);
  }
}

template <class Message>
std::string Frame(const Message& message) {
  std::string frame(sizeof(FrameHeader), '\0');
  Put(message, frame);
  ForEachAdded(message, [&](const auto& field) { Put(field, frame); });
  const FrameHeader header{.tag = Message::kTag, .length = frame.size() - sizeof(FrameHeader)};
  std::memcpy(frame.data(), &header, sizeof header);
  return frame;
}

// Throws std::runtime_error if the payload is too short.
template <class Message>
Message Unframe(std::string_view payload) {
  Message message;
  Get(payload, message);
  if (!payload.empty()) ForEachAdded(message, [&](auto& field) { Get(payload, field); });
  return message;
}

// A whole frame that can be written without allocating.
template <class Message>
struct FixedFrame {
  FrameHeader header{.tag = Message::kTag, .length = sizeof(Message)};
  Message message;
};

}  // namespace opcert::worker
