#include <fmt/core.h>
#include <opcert/kernel.h>

#include <algorithm>
#include <span>

namespace opcert {
namespace {

template <class Item>
const Item* Named(std::string_view what, std::string_view name,
                  std::initializer_list<std::span<const Item* const>> lists) {
  for (const auto& list : lists) {
    for (const Item* item : list) {
      if (item->name == name) return item;
    }
  }
  std::vector<std::string> names;
  for (const auto& list : lists) {
    for (const Item* item : list) names.emplace_back(item->name);
  }
  throw InputError(UnknownName(what, name, names));
}

std::span<const opcert_tensor* const> InputsOf(const opcert_call& call) {
  return {call.inputs, call.inputs + call.input_count};
}

std::span<const opcert_tensor* const> OutputsOf(const opcert_call& call) {
  return {call.outputs, call.outputs + call.output_count};
}

const opcert_attribute& AttributeOf(const opcert_call& call, const char* name,
                                    std::string_view wanted) {
  const opcert_attribute& attribute = *Named<opcert_attribute>(
      "attribute", name, {std::span(call.attributes, call.attribute_count)});
  const std::string_view kind = attribute.count > 0 ? "Int" : *attribute.word ? "Word" : "Real";
  if (kind != wanted) throw InputError(fmt::format("{} is read by {}, not {}", name, kind, wanted));
  return attribute;
}

}  // namespace

const opcert_tensor* KernelCall::operator[](std::string_view name) const {
  return Named<opcert_tensor>("tensor", name, {InputsOf(call_), OutputsOf(call_)});
}

int64_t KernelCall::Int(const char* name) const { return AttributeOf(call_, name, "Int").ints[0]; }

double KernelCall::Real(const char* name) const { return AttributeOf(call_, name, "Real").real; }

std::string_view KernelCall::Word(const char* name) const {
  return AttributeOf(call_, name, "Word").word;
}

void* KernelCall::Data(std::string_view name, bool output, size_t element_bytes) const {
  const opcert_tensor& tensor = *Named<opcert_tensor>(
      output ? "output" : "input", name, {output ? OutputsOf(call_) : InputsOf(call_)});
  const auto type = static_cast<ElementType>(tensor.type);
  if (static_cast<size_t>(std::max(Bits(type) / 8, 1)) == element_bytes) return tensor.data;
  throw InputError(fmt::format("{} is {}, but the kernel takes it as elements of {} bytes", name,
                               Name(type), element_bytes));
}

}  // namespace opcert
