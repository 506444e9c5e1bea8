#include "generators/conditions/goal.h"

#include <algorithm>
#include <utility>

#include "generators/conditions/condition.h"

namespace opcert {
namespace {

// All that is known of a case before it is drawn.
class OpAlone : public Bindings {
 public:
  explicit OpAlone(std::string_view op) : op_(op) {}
  FieldValue operator[](std::string_view /*name*/) const override { return {{}, std::string(op_)}; }

 private:
  std::string_view op_;
};

}  // namespace

Goal Goal::Of(const std::shared_ptr<const Formula>& formula, const CaseKind& kind,
              const Schema& fields, bool wanted) {
  using Kind = Formula::Kind;
  if (formula->kind == Kind::kNot) return Of(formula->parts[0], kind, fields, !wanted);
  if (formula->kind == Kind::kTest) {
    const auto is_op = [&](const std::string& name) {
      return name == kOpField && std::ranges::count(kind.keys, name, &Key::name) == 0;
    };
    if (std::ranges::all_of(formula->names, is_op)) {
      return {.any = IsTrue(formula->evaluate(OpAlone(kind.op->name))) != wanted};
    }
    const auto known = [&](const std::string& name) {
      return std::ranges::count(fields, name, &Key::name) > 0;
    };
    return std::ranges::all_of(formula->names, known) ? Goal{formula, wanted} : Goal();
  }
  Goal goal{.any = (formula->kind == Kind::kOr) == wanted};
  for (const std::shared_ptr<const Formula>& part : formula->parts) {
    Goal inner = Of(part, kind, fields, wanted);
    if (!inner.IsConstant()) {
      goal.parts.push_back(std::move(inner));
    } else if (inner.any != goal.any) {
      return inner;
    }
  }
  return goal;
}

bool Goal::Met(const Bindings& at) const {
  if (test) return IsTrue(test->evaluate(at)) == wanted;
  const auto met = [&](const Goal& part) { return part.Met(at); };
  return any ? std::ranges::any_of(parts, met) : std::ranges::all_of(parts, met);
}

}  // namespace opcert
