#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "generators/case/op_generator.h"
#include "generators/generic/generic_generator.h"
#include "reference/input_error.h"
#include "reference/ops/built_in.h"

namespace opcert {

#define OPCERT_DECLARE_GENERATOR(name) OpGenerator name##Generator();
#define OPCERT_SKIP(name)
OPCERT_BUILT_IN_OPS(OPCERT_DECLARE_GENERATOR, OPCERT_SKIP)

namespace {

Schema RunKeys(const Op& op) {
  Schema keys = {OptionalWordKey("special", {"nan", "inf", "subnormal"}),
                 IntKey("seed", 0, 0, INT64_MAX),
                 WordKey("guard", {"after", "before"}),
                 WordKey("poison", {"nan", "huge"}),
                 IntKey("misalign", 0, 0, 15),
                 IntKey("repeat", 1, 1, 10000),
                 FlagKey("rerun", false)};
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

  std::vector<std::reference_wrapper<const CaseKind>> All() {
    const std::lock_guard lock(mutex_);
    return {kinds_.begin(), kinds_.end()};
  }

  const CaseKind& Find(std::string_view name) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(ops_, name, &Op::name);
    if (found != ops_.end()) return kinds_[found - ops_.begin()];
    std::vector<std::string> names;
    for (const Op& op : ops_) names.emplace_back(op.name);
    throw InputError(UnknownName("op", name, names));
  }

 private:
  Registry() {
#define OPCERT_ADD_TUNED(name) Add(name##Op(), name##Generator(), nullptr);
#define OPCERT_ADD_DERIVED(name) Add(name##Op());
    OPCERT_BUILT_IN_OPS(OPCERT_ADD_TUNED, OPCERT_ADD_DERIVED)
  }

  const CaseKind& Add(Op op, OpGenerator generator, const OpSpec* spec) {
    Schema keys = op.keys + generator.data_keys + RunKeys(op);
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
    if (std::ranges::count(ops_, op.name, &Op::name) > 0) {
      throw InputError(fmt::format("there is already an op named {}", op.name));
    }
    return kinds_.emplace_back(
        CaseKind{&ops_.emplace_back(std::move(op)), std::move(generator), std::move(keys), spec});
  }

  std::mutex mutex_;
  // Side by side. A deque never moves its elements.
  std::deque<Op> ops_;
  std::deque<CaseKind> kinds_;
};

}  // namespace

const CaseKind& Register(OpSpec spec) { return Registry::Get().Add(std::move(spec)); }

std::vector<std::reference_wrapper<const CaseKind>> AllCaseKinds() { return Registry::Get().All(); }

const CaseKind& FindCaseKind(std::string_view op) { return Registry::Get().Find(op); }

}  // namespace opcert
