// The plain kernels of the op library, as a backend.
#pragma once

#include <opcert/backend.h>

namespace opcert::library {

// One variant, which is right.
const opcert_backend* CorrectBackend();
// A variant for each fault, which takes only the ops that the fault concerns.
const opcert_backend* FaultyBackend();
// A variant for each method, which takes only that method's ops.
const opcert_backend* MethodsBackend();

}  // namespace opcert::library
