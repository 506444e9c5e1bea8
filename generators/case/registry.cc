#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "generators/case/op_generator.h"
#include "generators/generic/generic_generator.h"
#include "generators/ops/refinements.h"
#include "generators/views/view_keys.h"
#include "reference/input_error.h"
#include "reference/ops/built_in.h"

namespace opcert {

#define OPCERT_DECLARE_GENERATOR(name, family) OpGenerator name##Generator();
OPCERT_TUNED_OPS(OPCERT_DECLARE_GENERATOR)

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

  const CaseKind& Add(OpSpec spec, std::string_view family = {}) {
    const auto symbolic = std::make_shared<const SymbolicOp>(std::move(spec));
    OpGenerator generator = GenericGenerator(symbolic);
    if (!family.empty()) Refine(generator);
    return Add(OpOf(symbolic), std::move(generator), &symbolic->Spec(), family);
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
    for (const Entry& entry : entries_) {
      if (entry.kind.family.empty() || Named(entry.op.name) == &entry.kind)
        kinds.emplace_back(entry.kind);
    }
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
#define OPCERT_ADD_TUNED(name, family) Add(name##Op(), name##Generator(), nullptr, family);
#define OPCERT_ADD_FAMILY(name, family) \
  for (OpSpec & spec : name##Ops()) Add(std::move(spec), family);
    OPCERT_TUNED_OPS(OPCERT_ADD_TUNED)
    OPCERT_OP_FAMILIES(OPCERT_ADD_FAMILY)
  }

  // The latest, which hides any other.
  const CaseKind* Named(std::string_view name) const {
    for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
      if (entry->op.name == name) return &entry->kind;
    }
    return nullptr;
  }

  const CaseKind& Add(Op op, OpGenerator generator, const OpSpec* spec, std::string_view family) {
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
    const CaseKind* taken = Named(op.name);
    if (taken && (!taken->spec || taken->family.empty() || !family.empty())) {
      throw InputError(fmt::format("there is already an op named {}", op.name));
    }
    Entry& entry = entries_.emplace_back(
        Entry{std::move(op), {nullptr, std::move(generator), std::move(keys), spec, family}});
    entry.kind.op = &entry.op;
    return entry.kind;
  }

  std::mutex mutex_;
  std::list<Entry> entries_;  // A list never moves its elements.
};

}  // namespace

const CaseKind& Register(OpSpec spec) { return Registry::Get().Add(std::move(spec)); }

TemporaryOp::TemporaryOp(OpSpec spec) : kind(Register(std::move(spec))) {}

// NOLINTNEXTLINE(bugprone-exception-escape): the registry was made by the constructor.
TemporaryOp::~TemporaryOp() { Registry::Get().Remove(kind); }

std::vector<std::reference_wrapper<const CaseKind>> AllCaseKinds() { return Registry::Get().All(); }

const CaseKind& FindCaseKind(std::string_view op) { return Registry::Get().Find(op); }

std::vector<std::string> OpsNamed(const std::vector<std::string>& ops_and_families) {
  std::map<std::string, std::vector<std::string>> members;
  for (const CaseKind& kind : AllCaseKinds()) {
    if (!kind.family.empty()) members[std::string(kind.family)].emplace_back(kind.op->name);
  }
  // A user's op may have the name of a family.
  for (const CaseKind& kind : AllCaseKinds()) {
    members[std::string(kind.op->name)] = {std::string(kind.op->name)};
  }
  std::vector<std::string> ops;
  for (const std::string& name : ops_and_families) {
    if (!members.contains(name)) {
      std::vector<std::string> names;
      names.reserve(members.size());
      for (const auto& entry : members) names.push_back(entry.first);
      throw InputError(UnknownName("op", name, names));
    }
    for (const std::string& op : members[name]) {
      if (std::ranges::count(ops, op) == 0) ops.push_back(op);
    }
  }
  return ops;
}

}  // namespace opcert
