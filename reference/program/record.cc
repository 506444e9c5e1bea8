#include "reference/program/record.h"

#include "reference/primitives/loaders.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

constexpr int64_t kLargestSetting = int64_t{1} << 40;

template <class T>
const T* Find(const Record& record, std::string_view name) {
  const auto field = record.fields.find(name);
  Check(field != record.fields.end(), "{} needs '{}'", record.primitive, name);
  return std::get_if<T>(&field->second);
}

template <class T>
const T& Get(const Record& record, std::string_view name, std::string_view kind) {
  const T* field = Find<T>(record, name);
  Check(field, "'{}' of {} must be {}", name, record.primitive, kind);
  return *field;
}

int64_t InRange(int64_t number, std::string_view name) {
  Check(-kLargestSetting <= number && number <= kLargestSetting, "'{}' has {}, beyond 2^40", name,
        number);
  return number;
}

}  // namespace

int64_t Record::Int(std::string_view name) const {
  return InRange(Get<int64_t>(*this, name, "an integer"), name);
}

Shape Record::Ints(std::string_view name) const {
  const auto& numbers = Get<Shape>(*this, name, "a list of integers");
  for (const int64_t number : numbers) InRange(number, name);
  return numbers;
}

std::vector<double> Record::Reals(std::string_view name, size_t count) const {
  const auto* whole = Find<Shape>(*this, name);
  auto numbers = whole ? std::vector<double>(whole->begin(), whole->end())
                       : Get<std::vector<double>>(*this, name, "a list of numbers");
  Check(numbers.size() == count, "'{}' of {} has {} numbers, not {}", name, primitive,
        numbers.size(), count);
  return numbers;
}

const std::string& Record::Word(std::string_view name) const {
  return Get<std::string>(*this, name, "a string");
}

Value Load(const Record& record, const std::vector<Value>& operands) {
  std::vector<std::string> names;
  for (const Loader& loader : AllLoaders()) {
    if (loader.primitive != record.primitive) {
      names.emplace_back(loader.primitive);
      continue;
    }
    Check(loader.least_operands <= operands.size() && operands.size() <= loader.most_operands,
          "{} cannot take {} operands", record.primitive, operands.size());
    return loader.load(record, operands);
  }
  throw InputError(UnknownName("primitive", record.primitive, names));
}

}  // namespace opcert
