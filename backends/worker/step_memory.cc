#include "backends/worker/step_memory.h"

#include <new>
#include <utility>

#include "backends/worker/digest.h"

namespace opcert::worker {
namespace {

// Unlike the poison, this is no value that a kernel would compute or copy.
constexpr uint8_t kOutputCanary = 0xA5;
constexpr size_t kVectorBytes = 64;
constexpr uint64_t kChunkBytes = 1 << 22;
constexpr uint64_t kPartBytes = 1 << 18;
// An offset that has wrapped in 32 signed bits lies within this many elements before the start.
constexpr uint64_t kWrappedElements = uint64_t{1} << 31;

std::string StridesText(const WireTensor& tensor) {
  std::string text;
  for (const int64_t stride : tensor.strides) {
    text.append(text.empty() ? "" : ",").append(std::to_string(stride));
  }
  return text;
}

// In stretches of a fixed length, which compilers turn into vector code.
int64_t CountOthers(std::span<const char> bytes, uint8_t value) {
  const auto is_other = [&](char byte) { return byte != static_cast<char>(value); };
  int64_t count = 0;
  for (; bytes.size() >= kVectorBytes; bytes = bytes.subspan(kVectorBytes)) {
    uint8_t own = 0;
    for (size_t i = 0; i < kVectorBytes; ++i) own += is_other(bytes[i]);
    count += own;
  }
  for (const char byte : bytes) count += is_other(byte);
  return count;
}

}  // namespace

StepMemory::StepMemory(const Request& request, Needs needs, GuardedMemory& memory, Stream* stream)
    : request_(request), needs_(needs), memory_(memory), stream_(stream) {
  // A benchmark gets the alignment that any allocator for tensors gives.
  if (request.timed_runs > 0) needs_.alignment = std::max(needs_.alignment, kVectorBytes);
}

void StepMemory::Begin(size_t step) {
  step_ = step;
  extents_ = ExtentsOf(Current());
  slots_.resize(extents_.size());
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (Current().Tensor(i).constant && !Current().recreate) continue;
    if (!Current().same_buffers) slots_[i] = {};
    slots_[i].placed = false;
  }
}

size_t StepMemory::LeaderOf(size_t tensor) const {
  const Extent& own = extents_[tensor];
  size_t leader = own.owner;
  while (extents_[leader].owner != own.owner || extents_[leader].offset != own.offset) ++leader;
  return leader;
}

bool StepMemory::IsOverwritten(size_t input) const {
  for (size_t i = Inputs(); i < slots_.size(); ++i) {
    if (LeaderOf(i) == input) return true;
  }
  return false;
}

char* StepMemory::AllocateFar(size_t owner, size_t skew) {
  const WireTensor& tensor = Current().Tensor(owner);
  const Extent& extent = extents_[owner];
  const Geometry::Axis outer = extent.geometry.Outermost();
  const uint64_t slice = extent.geometry.Span() - (outer.size - 1) * outer.stride;
  std::vector<std::span<char>>& regions = slots_[owner].regions;
  try {
    if (!GuardedMemory::ReservingIsFree()) {
      throw NoAddressSpace("a far view would take gigabytes here, as under an old emulator");
    }
    char* buffer = memory_.Reserve({.name = tensor.name,
                                    .bytes = extent.buffer_bytes,
                                    .skew = skew,
                                    .over_read = needs_.over_read},
                                   kWrappedElements * ElementBytes(tensor.type));
    for (uint64_t i = 0; i < outer.size; ++i) {
      const std::span<char> pages =
          GuardedMemory::Open(buffer + extent.offset + i * outer.stride, slice + needs_.over_read);
      if (!regions.empty() && pages.data() <= std::to_address(regions.back().end())) {
        regions.back() = {regions.back().data(), std::to_address(pages.end())};
      } else {
        regions.push_back(pages);
      }
    }
    return buffer;
  } catch (const std::bad_alloc&) {
    throw NoAddressSpace("the worker cannot reserve the addresses of a far view");
  }
}

void StepMemory::Allocate(size_t owner) {
  const WireTensor& tensor = Current().Tensor(owner);
  const Placement& placement = request_.placement;
  const bool skewed = placement.misalign > 0 && needs_.alignment < kVectorBytes;
  const size_t step = std::max(needs_.alignment, ElementBytes(tensor.type));
  const size_t skew = skewed ? placement.misalign * step % kVectorBytes : 0;
  Slot& slot = slots_[owner];
  // A read that strays from an input meets poison, which spoils the result.
  slot.filler = placement.poison;
  bool gaps = false;
  for (size_t i = owner; i < slots_.size(); ++i) {
    if (extents_[i].owner != owner) continue;
    if (i >= Inputs()) slot.filler = kOutputCanary;
    gaps = gaps || Current().Tensor(i).view;
  }
  const uint64_t bytes = extents_[owner].buffer_bytes;
  char* buffer = tensor.far ? AllocateFar(owner, skew)
                            : memory_.Allocate({.name = tensor.name,
                                                .bytes = bytes,
                                                .alignment = skewed ? kVectorBytes : step,
                                                .skew = skew,
                                                .over_read = needs_.over_read,
                                                .guard_before = placement.guard_before,
                                                .canary = slot.filler});
  if (gaps && !tensor.far) slot.regions.emplace_back(buffer, bytes);
  for (const std::span<char> region : slot.regions) {
    std::memset(region.data(), slot.filler, region.size());
  }
  for (size_t i = owner; i < slots_.size(); ++i) {
    if (extents_[i].owner == owner) slots_[i].data = buffer + extents_[i].offset;
  }
}

void StepMemory::Set(size_t tensor, uint8_t byte) {
  char* data = slots_[tensor].data;
  extents_[tensor].geometry.ForEachRun(
      [=](uint64_t offset, uint64_t bytes) { std::memset(data + offset, byte, bytes); });
}

void StepMemory::Fill(size_t input) {
  const WireTensor& tensor = Current().inputs[input];
  const Geometry& geometry = extents_[input].geometry;
  Slot& slot = slots_[input];
  const auto scatter = [&](uint64_t first, std::string_view dense) {
    geometry.ForEachRun(
        first, dense.size(),
        [data = slot.data, next = dense.data()](uint64_t offset, uint64_t bytes) mutable {
          std::memcpy(data + offset, std::exchange(next, next + bytes), bytes);
        });
  };
  slot.given = tensor.data;
  slot.digests.clear();
  if (!request_.streamed) return tensor.data.empty() ? Set(input, 0) : scatter(0, tensor.data);
  std::string staged(geometry.Dense() ? 0 : std::min(kChunkBytes, tensor.bytes), '\0');
  for (uint64_t first = 0; first < tensor.bytes; first += kChunkBytes) {
    const std::span<char> chunk(geometry.Dense() ? slot.data + first : staged.data(),
                                std::min(kChunkBytes, tensor.bytes - first));
    stream_->Read({.step = static_cast<uint32_t>(step_),
                   .input = static_cast<uint32_t>(input),
                   .first = first,
                   .bytes = chunk.size()},
                  chunk);
    slot.digests.push_back(Digest({chunk.data(), chunk.size()}));
    if (!geometry.Dense()) scatter(first, {chunk.data(), chunk.size()});
  }
}

void StepMemory::Place(bool constants) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].placed || Current().Tensor(i).constant != constants) continue;
    if (!slots_[i].data) Allocate(i);
    if (i < Inputs() && LeaderOf(i) == i) Fill(i);
    slots_[i].placed = true;
  }
}

void StepMemory::PoisonOutputs() {
  for (size_t i = Inputs(); i < slots_.size(); ++i) {
    if (LeaderOf(i) == i) Set(i, request_.placement.poison);
  }
}

void StepMemory::RestoreInputs() {
  for (size_t i = 0; i < Inputs(); ++i) {
    if (IsOverwritten(i)) Fill(i);
  }
}

template <class Visit>
void StepMemory::ForEachChunk(size_t tensor, Visit visit) const {
  const Geometry& geometry = extents_[tensor].geometry;
  const char* data = slots_[tensor].data;
  const uint64_t total = Current().Tensor(tensor).bytes;
  std::string gathered;
  for (uint64_t first = 0; first < total; first += kChunkBytes) {
    const uint64_t length = std::min(kChunkBytes, total - first);
    if (geometry.Dense()) {
      visit(first, std::string_view(data + first, length));
      continue;
    }
    gathered.resize(length);
    geometry.ForEachRun(first, length,
                        [data, next = gathered.data()](uint64_t offset, uint64_t bytes) mutable {
                          std::memcpy(std::exchange(next, next + bytes), data + offset, bytes);
                        });
    visit(first, std::string_view(gathered));
  }
}

bool StepMemory::Holds(size_t tensor, std::string_view given) const {
  // A dummy may hold anything.
  if (!request_.streamed && given.empty()) return true;
  bool holds = true;
  ForEachChunk(tensor, [&](uint64_t first, std::string_view chunk) {
    holds = holds &&
            (request_.streamed ? Digest(chunk) == slots_[tensor].digests.at(first / kChunkBytes)
                               : chunk == given.substr(first, chunk.size()));
  });
  return holds;
}

// Gaps interleave with the elements of several tensors, so they are checked by counting: every
// byte that is not the filler must be one of an element.
std::string StepMemory::GapDamage(size_t owner) {
  const Slot& slot = slots_[owner];
  int64_t strays = 0;
  for (const std::span<char> region : slot.regions) strays += CountOthers(region, slot.filler);
  for (size_t i = owner; i < slots_.size(); ++i) {
    if (extents_[i].owner != owner || LeaderOf(i) != i) continue;
    const char* data = slots_[i].data;
    extents_[i].geometry.Distinct().ForEachRun([&](uint64_t offset, uint64_t bytes) {
      strays -= CountOthers({data + offset, bytes}, slot.filler);
    });
  }
  if (strays == 0) return {};
  size_t blamed = owner;
  for (size_t i = owner; i < slots_.size(); ++i) {
    if (extents_[i].owner != owner) continue;
    Set(i, slot.filler);
    if (i >= Inputs()) blamed = i;
  }
  const WireTensor& tensor = Current().Tensor(blamed);
  for (const std::span<char> region : slot.regions) {
    const auto hit =
        std::ranges::find_if(region, [&](uint8_t byte) { return byte != slot.filler; });
    if (hit == region.end()) continue;
    const auto element = static_cast<int64_t>(ElementBytes(tensor.type));
    const int64_t byte = std::to_address(hit) - slots_[blamed].data;
    return "wrote into a gap of " + tensor.name + ", at element offset " +
           std::to_string((byte < 0 ? byte - element + 1 : byte) / element) +
           " under the strides " + StridesText(tensor);
  }
  return "wrote to " + tensor.name + " after it returned";
}

std::string StepMemory::Damage(bool wrote_outputs) {
  for (size_t i = 0; i < Inputs(); ++i) {
    if (!slots_[i].placed || LeaderOf(i) != i || (wrote_outputs && IsOverwritten(i))) continue;
    if (!Holds(i, slots_[i].given)) return "changed its input " + Current().inputs[i].name;
  }
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (!slots_[i].placed || slots_[i].regions.empty()) continue;
    if (std::string damage = GapDamage(i); !damage.empty()) return damage;
  }
  return {};
}

void StepMemory::Collect(std::vector<std::string>& outputs, bool changed, bool spent) {
  outputs.assign(Current().outputs.size(), {});
  for (size_t i = Inputs(); i < slots_.size(); ++i) {
    OutputPart part{.step = static_cast<uint32_t>(step_),
                    .output = static_cast<uint32_t>(i - Inputs()),
                    .changed = changed};
    Slot& slot = slots_[i];
    const Geometry& geometry = extents_[i].geometry;
    if (!changed) slot.digests.clear();
    ForEachChunk(i, [&](uint64_t first, std::string_view chunk) {
      if (!request_.streamed) return void(outputs[part.output].append(chunk));
      if (!changed && request_.repeat > 1) slot.digests.push_back(Digest(chunk));
      for (size_t sent = 0; sent < chunk.size(); sent += kPartBytes) {
        part.data = chunk.substr(sent, kPartBytes);
        stream_->Write(part);
      }
      if (spent && geometry.Dense()) GuardedMemory::GiveBack(slot.data + first, chunk.size());
    });
  }
}

bool StepMemory::Differ(const std::vector<std::string>& outputs) const {
  for (size_t i = Inputs(); i < slots_.size(); ++i) {
    if (!Holds(i, outputs[i - Inputs()])) return true;
  }
  return false;
}

void StepMemory::Retire() {
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (Current().Tensor(i).constant) continue;
    const Geometry& geometry = extents_[i].geometry;
    if (!geometry.Dense() || !GuardedMemory::GiveBack(slots_[i].data, geometry.Span())) {
      Set(i, request_.placement.poison);
    }
  }
}

}  // namespace opcert::worker
