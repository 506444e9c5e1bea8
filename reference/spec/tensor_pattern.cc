#include "reference/spec/tensor_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "reference/input_error.h"

namespace opcert {
namespace {

constexpr int64_t kLargestNumber = 1 << 28;

constexpr std::pair<std::string_view, InputRole> kRoles[] = {
    {"activation", InputRole::kActivation},
    {"weight", InputRole::kWeight},
    {"gain", InputRole::kGain},
    {"bias", InputRole::kBias},
    {"positive", InputRole::kPositive},
    {"scale", InputRole::kScale},
    {"probability", InputRole::kProbability},
    {"range", InputRole::kRange},
    {"mask", InputRole::kMask},
    {"index", InputRole::kIndex},
    {"unique", InputRole::kUnique},
    {"length", InputRole::kLength},
    {"offsets", InputRole::kOffsets},
};

using Mark = std::pair<std::string_view, bool TensorPattern::*>;
constexpr Mark kMarks[] = {
    {"constant", &TensorPattern::constant},
    {"optional", &TensorPattern::optional},
    {"broadcast", &TensorPattern::broadcast},
};

InputRole RoleNamed(std::string_view word) {
  std::vector<std::string> names;
  for (const auto& [name, role] : kRoles) {
    if (name == word) return role;
    names.emplace_back(name);
  }
  for (const Mark& mark : kMarks) names.emplace_back(mark.first);
  throw InputError(UnknownName("role", word, names));
}

class Reader {
 public:
  Reader(std::string_view text, std::vector<SizeSpec>& sizes) : rest_(text), sizes_(sizes) {}

  TensorPattern Pattern() {
    TensorPattern pattern{.type = std::string(Word())};
    if (pattern.type.empty()) Missing("a type");
    Expect("[");
    pattern.batched = Take("...");
    while (!Take("]")) {
      if ((pattern.batched || !pattern.axes.empty()) && !Take(",")) Missing("',' or ']'");
      pattern.axes.push_back(ReadExtent());
    }
    // Backends know no tensor without axes.
    if (!pattern.batched && pattern.axes.empty()) pattern.axes.emplace_back();
    bool has_role = false;
    for (std::string_view word = Word(); !word.empty(); word = Word()) {
      if (const Mark* mark = std::ranges::find(kMarks, word, &Mark::first);
          mark != std::end(kMarks)) {
        pattern.*mark->second = true;
        continue;
      }
      pattern.role = RoleNamed(word);
      if (std::exchange(has_role, true)) throw InputError("an input has one role");
      ReadDomain(pattern);
    }
    if (!rest_.empty()) Missing("a role");
    return pattern;
  }

 private:
  void ReadDomain(TensorPattern& pattern) {
    if (!pattern.Counts() && pattern.role != InputRole::kRange) return;
    Expect("(");
    if (pattern.Counts()) {
      pattern.limit = ReadExtent();
    } else {
      pattern.low = Number<double>();
      Expect(",");
      pattern.high = Number<double>();
      if (!(pattern.low <= pattern.high && std::isfinite(pattern.high - pattern.low))) {
        throw InputError("a range runs from a finite number up to another");
      }
    }
    Expect(")");
  }

  Extent ReadExtent() {
    Extent extent;
    do {
      if (const std::string_view name = Word(); !name.empty()) {
        extent.sizes.push_back(IndexOf(name));
      } else {
        extent.factor = Checked(extent.factor * Whole());
      }
    } while (Take("*"));
    if (Take("/")) {
      if (extent.sizes.size() != 1) throw InputError("only a single size can be divided");
      if (const std::string_view name = Word(); !name.empty()) {
        extent.sizes.push_back(IndexOf(name));
        extent.quotient = true;
      } else {
        extent.divisor = Whole();
      }
    }
    if (Take("+")) {
      extent.offset = Whole();
    } else if (Take("-")) {
      extent.offset = -Whole();
    }
    return extent;
  }

  size_t IndexOf(std::string_view name) {
    const size_t index = std::ranges::find(sizes_, name, &SizeSpec::name) - sizes_.begin();
    if (index == sizes_.size()) sizes_.push_back({std::string(name)});
    return index;
  }

  void SkipBlanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool Take(std::string_view token) {
    SkipBlanks();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Missing(fmt::format("'{}'", token));
  }

  // Empty if none comes next.
  std::string_view Word() {
    SkipBlanks();
    const auto fits = [&](size_t i) {
      const auto letter = static_cast<unsigned char>(rest_[i]);
      return std::isalpha(letter) || (i > 0 && (std::isdigit(letter) || letter == '_'));
    };
    size_t length = 0;
    while (length < rest_.size() && fits(length)) ++length;
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  template <class T>
  T Number() {
    SkipBlanks();
    T number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc()) Missing(std::is_integral_v<T> ? "a size or a number" : "a number");
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  int64_t Whole() { return Checked(Number<int64_t>()); }

  static int64_t Checked(int64_t number) {
    if (number >= 1 && number <= kLargestNumber) return number;
    throw InputError(fmt::format("{} is not from 1 to {}", number, kLargestNumber));
  }

  [[noreturn]] void Missing(std::string_view what) const {
    throw InputError(rest_.empty() ? fmt::format("expected {} at the end", what)
                                   : fmt::format("expected {} at '{}'", what, rest_));
  }

  std::string_view rest_;
  std::vector<SizeSpec>& sizes_;
};

}  // namespace

int64_t Extent::Of(const Shape& values) const {
  if (quotient) {
    return Product({factor, values[sizes[0]]}) / std::max<int64_t>(values[sizes[1]], 1) + offset;
  }
  int64_t product = factor;
  // A size below 1 stays so, for the invalid case that has it.
  for (const size_t size : sizes) {
    product = values[size] < 1 ? values[size] : Product({product, values[size]});
  }
  return product / divisor + offset;
}

TensorPattern ParseTensorPattern(std::string_view text, std::vector<SizeSpec>& sizes) {
  return Reader(text, sizes).Pattern();
}

}  // namespace opcert
