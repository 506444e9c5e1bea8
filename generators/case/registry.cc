#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "generators/case/op_generator.h"
#include "generators/generic/generic_generator.h"
#include "generators/views/view_keys.h"
#include "reference/input_error.h"
#include "reference/ops/built_in.h"

namespace opcert {

#define OPCERT_DECLARE_GENERATOR(name) OpGenerator name##Generator();
#define OPCERT_SKIP(name)
OPCERT_BUILT_IN_OPS(OPCERT_DECLARE_GENERATOR, OPCERT_SKIP)

namespace {

Schema RunKeys(const Op& op) {
  Schema keys = {OptionalWordKey("special", {"nan", "inf", "subnormal"}),
                 OptionalWordKey("special_at", {"head", "tail"}),
                 IntKey("seed", 0, 0, INT64_MAX),
                 WordKey("guard", {"after", "before"}),
                 WordKey("poison", {"nan", "huge"}),
                 IntKey("misalign", 0, 0, 15),
                 IntKey("repeat", 1, 1, 10000),
                 FlagKey("rerun", false),
                 OptionalWordKey("reuse", {"buffers", "constants"})};
  for (const Key& key : op.keys) {
    if (!key.resizable) continue;
    keys.push_back({.name = std::string(kThen) + key.name,
                    .kind = key.kind,
                    .min = key.min,
                    .max = key.max,
                    .length = key.length});
  }
  return keys +
         Schema{OptionalKey("within", Key::Kind::kReal), WordKey("expect", {"valid", "invalid"})};
}

class Registry {
 public:
  static Registry& Get() {
    static Registry registry;
    return registry;
  }

  const CaseKind& Add(OpSpec spec) {
    const auto symbolic = std::make_shared<const SymbolicOp>(std::move(spec));
    return Add(OpOf(symbolic), GenericGenerator(symbolic), &symbolic->Spec());
  }

  void Remove(const CaseKind& kind) {
    // Destroyed after the lock is released, since a definition may hold anything.
    std::list<Entry> removed;
    const std::lock_guard lock(mutex_);
    const auto address = [](const Entry& entry) { return &entry.kind; };
    removed.splice(removed.end(), entries_, std::ranges::find(entries_, &kind, address));
  }

  std::vector<std::reference_wrapper<const CaseKind>> All() {
    const std::lock_guard lock(mutex_);
    std::vector<std::reference_wrapper<const CaseKind>> kinds;
    for (const Entry& entry : entries_) kinds.emplace_back(entry.kind);
    return kinds;
  }

  const CaseKind& Find(std::string_view name) {
    const std::lock_guard lock(mutex_);
    if (const CaseKind* kind = Named(name)) return *kind;
    std::vector<std::string> names;
    for (const Entry& entry : entries_) names.emplace_back(entry.op.name);
    throw InputError(UnknownName("op", name, names));
  }

 private:
  struct Entry {
    Op op;
    CaseKind kind;
  };

  Registry() {
#define OPCERT_ADD_TUNED(name) Add(name##Op(), name##Generator(), nullptr);
#define OPCERT_ADD_DERIVED(name) Add(name##Op());
    OPCERT_BUILT_IN_OPS(OPCERT_ADD_TUNED, OPCERT_ADD_DERIVED)
  }

  const CaseKind* Named(std::string_view name) const {
    for (const Entry& entry : entries_) {
      if (entry.op.name == name) return &entry.kind;
    }
    return nullptr;
  }

  const CaseKind& Add(Op op, OpGenerator generator, const OpSpec* spec) {
    // An op's own names come first: one with the inputs a and view_a has no views of a.
    std::erase_if(generator.views, [&](const Viewable& tensor) {
      return std::ranges::count(op.keys, std::string(kView) + tensor.name, &Key::name) > 0;
    });
    Schema keys = op.keys + generator.data_keys + RunKeys(op) + ViewKeys(generator.views);
    for (const Key& key : keys) {
      if (std::ranges::count(keys, key.name, &Key::name) > 1) {
        throw InputError(fmt::format("the op {} would have two keys named {}", op.name, key.name));
      }
    }
    for (const Key& key : op.keys) {
      if (!key.name.starts_with(kThen)) continue;
      throw InputError(fmt::format("the op {} has the key {}, but {} is kept for second runs",
                                   op.name, key.name, kThen));
    }
    const std::lock_guard lock(mutex_);
    if (Named(op.name)) {
      throw InputError(fmt::format("there is already an op named {}", op.name));
    }
    Entry& entry = entries_.emplace_back(
        Entry{std::move(op), {nullptr, std::move(generator), std::move(keys), spec}});
    entry.kind.op = &entry.op;
    return entry.kind;
  }

  std::mutex mutex_;
  std::list<Entry> entries_;  // A list never moves its elements.
};

}  // namespace

const CaseKind& Register(OpSpec spec) { return Registry::Get().Add(std::move(spec)); }

TemporaryOp::TemporaryOp(OpSpec spec) : kind(Register(std::move(spec))) {}

TemporaryOp::~TemporaryOp() { Registry::Get().Remove(kind); }

std::vector<std::reference_wrapper<const CaseKind>> AllCaseKinds() { return Registry::Get().All(); }

const CaseKind& FindCaseKind(std::string_view op) { return Registry::Get().Find(op); }

}  // namespace opcert
