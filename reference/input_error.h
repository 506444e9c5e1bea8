// What the user typed or stored cannot be used. The message names the cause and, if known, the fix.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace opcert {

class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "unknown key 'strides'; did you mean 'stride'?", or the list of names when none is close.
std::string UnknownName(std::string_view what, std::string_view name,
                        const std::vector<std::string>& known);

}  // namespace opcert
