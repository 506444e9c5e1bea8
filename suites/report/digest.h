#pragma once

#include <string>
#include <string_view>

namespace opcert {

// In lower-case hexadecimal, as sha256sum prints it.
std::string Sha256(std::string_view bytes);

}  // namespace opcert
