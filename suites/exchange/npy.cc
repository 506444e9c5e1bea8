#include "suites/exchange/npy.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>

#include "reference/input_error.h"
#include "reference/tensor/encoding.h"
#include "reference/tensor/layout.h"
#include "suites/report/files.h"

namespace opcert {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// What follows a key of the header's Python dictionary.
std::string_view Entry(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(" :", header.find(':', header.find(key)));
  if (start == std::string_view::npos) throw InputError(fmt::format("its header has no {}", key));
  return header.substr(start);
}

Shape ParseShape(std::string_view text) {
  if (!text.starts_with('(')) throw InputError("its header has a malformed shape");
  text = text.substr(0, text.find(')'));
  Shape shape;
  for (size_t at = 0; (at = text.find_first_of("-0123456789", at)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(&text[at], text.end(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0) throw InputError("its shape has a bad size");
    at = end - text.begin();
  }
  return shape;
}

double DecodeElement(char kind, size_t size, uint64_t bits) {
  if (kind == 'f' && size > 1) {
    return size == 8 ? std::bit_cast<double>(bits)
                     : Decode(size == 4 ? ElementType::kF32 : ElementType::kF16, bits);
  }
  const size_t unused = 64 - 8 * size;
  return kind == 'i' ? static_cast<double>(static_cast<int64_t>(bits << unused) >> unused)
                     : static_cast<double>(bits);
}

Array Parse(std::string_view file) {
  if (!file.starts_with(kMagic)) throw InputError("it is not a .npy file");
  if (file.size() < 12) throw InputError("it is truncated inside its header");
  const int version = static_cast<unsigned char>(file[6]);
  if (version < 1 || version > 3)
    throw InputError(fmt::format("it has format version {}", version));
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], length_bytes);
  file.remove_prefix(8 + length_bytes);
  if (file.size() < length) throw InputError("it is truncated inside its header");
  const std::string_view header = file.substr(0, length);
  file.remove_prefix(length);

  std::string_view type = Entry(header, "descr").substr(1);
  type = type.substr(0, type.find_first_of("'\""));
  constexpr std::string_view kTypes = "f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8 b1 V1 V2 f1 ";
  if (type.size() != 3 ||
      kTypes.find(fmt::format("{} ", type.substr(1))) == std::string_view::npos) {
    throw InputError(fmt::format("its dtype '{}' is not a float, integer or bool type", type));
  }
  const size_t size = type[2] - '0';
  Array array{.shape = ParseShape(Entry(header, "shape")), .dtype = std::string(type.substr(1))};
  const auto count = static_cast<size_t>(ElementCount(array.shape));
  if (file.size() / size < count) {
    throw InputError(
        fmt::format("it is truncated: its shape {} needs {} bytes of data, and it has {}",
                    ShapeText(array.shape), count * size, file.size()));
  }
  const bool fortran = Entry(header, "fortran_order").starts_with("True");
  array.values.resize(count);
  for (size_t i = 0; i < count; ++i) {
    size_t stored = i;
    if (fortran) {
      const Shape at = Coordinates(array.shape, static_cast<int64_t>(i));
      stored = 0;
      for (size_t axis = at.size(); axis-- > 0;) stored = stored * array.shape[axis] + at[axis];
    }
    std::array<char, 8> bytes{};
    file.copy(bytes.data(), size, stored * size);
    if (type[0] == '>') std::reverse(bytes.begin(), bytes.begin() + size);
    array.values[i] = DecodeElement(type[1], size, std::bit_cast<uint64_t>(bytes));
  }
  return array;
}

void Write(const std::filesystem::path& path, const Shape& shape, std::string_view type,
           std::string_view data) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (", type);
  for (const int64_t size : shape) header += fmt::format("{}, ", size);
  header += "), }";
  header.resize((header.size() + 10) / 64 * 64 + 53, ' ');
  header += '\n';
  const std::string preamble = {'\x01', '\0', static_cast<char>(header.size() & 0xFF),
                                static_cast<char>(header.size() >> 8)};
  WriteFile(path, std::string(kMagic).append(preamble).append(header).append(data));
}

}  // namespace

Array ReadNpy(const std::filesystem::path& path) {
  const std::string file = ReadFile(path);
  try {
    return Parse(file);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use {}: {}", path.string(), error.what()));
  }
}

void WriteNpy(const std::filesystem::path& path, const Array& array, ElementType type) {
  // The narrowest of NumPy's types that holds every value.
  if (IsFloat(type)) type = kF16.Holds(FormatOf(type)) ? ElementType::kF16 : ElementType::kF32;
  if (Bits(type) < 8) type = Lowest(type) < 0 ? ElementType::kS8 : ElementType::kU8;
  const char kind = IsFloat(type)                ? 'f'
                    : type == ElementType::kBool ? 'b'
                    : Lowest(type) < 0           ? 'i'
                                                 : 'u';
  Write(path, array.shape, fmt::format("{}{}{}", Bits(type) == 8 ? '|' : '<', kind, Bits(type) / 8),
        Pack({{.type = type, .shape = array.shape}, array.values}));
}

void WriteFloat64Npy(const std::filesystem::path& path, const Array& array) {
  Write(path, array.shape, "<f8",
        {reinterpret_cast<const char*>(array.values.data()), array.values.size() * sizeof(double)});
}

}  // namespace opcert
