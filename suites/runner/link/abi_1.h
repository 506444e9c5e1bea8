// All that a call of ABI 1 could hold. This is a record, and never grows.
#pragma once

#include <opcert/backend.h>

#include <string_view>

#include "generators/draw/vocabulary.h"

namespace opcert {

inline constexpr opcert_type kLastAbi1Type = OPCERT_BOOL;

// An op's attributes with their words, and its tensors with their types and their layouts other
// than nchw. Null for an op that came later.
const Terms* Abi1Terms(std::string_view op);

}  // namespace opcert
