#include "reference/spec/op_spec.h"

#include <algorithm>
#include <numeric>

#include "reference/input_error.h"

namespace opcert {
namespace {

template <class T, class Accepts>
const T& Find(const OpArguments::ByName<T>& entries, std::string_view what, std::string_view name,
              Accepts accepts) {
  for (const auto& [known, value] : entries) {
    if (known == name && accepts(value)) return value;
  }
  std::vector<std::string> names;
  for (const auto& [known, value] : entries) {
    if (accepts(value)) names.emplace_back(known);
  }
  throw InputError(UnknownName(what, name, names));
}

template <class T>
const T& Scalar(const OpArguments& arguments, std::string_view what, std::string_view name) {
  const auto holds = [](const Setting& value) { return std::holds_alternative<T>(value); };
  return std::get<T>(Find(arguments.scalars, what, name, holds));
}

constexpr auto kAny = [](const auto& /*value*/) { return true; };

}  // namespace

bool SizeSpec::Admits(int64_t size) const {
  return low <= size && size <= high && size % multiple == 0 &&
         (values.empty() || std::ranges::count(values, size) > 0);
}

int64_t SizeSpec::AtMost(int64_t size) const {
  if (values.empty()) {
    return std::max(std::min(size, high) / multiple, (low + multiple - 1) / multiple) * multiple;
  }
  int64_t best = std::ranges::min(values);
  for (const int64_t value : values) best = value <= size ? std::max(best, value) : best;
  return best;
}

AttributeSpec RealAttribute(std::string name, double fallback, double low, double high) {
  return {RealKey(std::move(name), fallback), low, high};
}

AttributeSpec IntAttribute(std::string name, int64_t fallback, int64_t low, int64_t high) {
  return {IntKey(std::move(name), fallback), static_cast<double>(std::max<int64_t>(low, INT32_MIN)),
          static_cast<double>(std::min<int64_t>(high, INT32_MAX))};
}

AttributeSpec FlagAttribute(std::string name, bool fallback) {
  return {FlagKey(std::move(name), fallback), 0, 1};
}

AttributeSpec WordAttribute(std::string name, std::vector<std::string> words) {
  if (words.empty()) throw InputError("the attribute " + name + " has no words");
  return {WordKey(std::move(name), std::move(words))};
}

AttributeSpec AxisAttribute() { return {AxisKey()}; }

AttributeSpec OrderAttribute(std::string name, int64_t length) {
  if (length < 1) throw InputError("the attribute " + name + " orders nothing");
  Shape order(length);
  std::iota(order.begin(), order.end(), 0);
  return {{.name = std::move(name),
           .kind = Key::Kind::kList,
           .fallback = order,
           .length = order.size()}};
}

Value OpArguments::operator[](std::string_view input) const {
  return Find(inputs, "input", input, kAny);
}

int64_t OpArguments::Int(std::string_view name) const { return Ints(name)[0]; }

const Shape& OpArguments::Ints(std::string_view name) const {
  return Scalar<Shape>(*this, "size or whole attribute", name);
}

double OpArguments::Real(std::string_view name) const {
  return Scalar<double>(*this, "real attribute", name);
}

std::string_view OpArguments::Word(std::string_view name) const {
  return Scalar<std::string>(*this, "word attribute", name);
}

ElementType OpArguments::Type(std::string_view variable) const {
  return Find(types, "type variable", variable, kAny);
}

}  // namespace opcert
