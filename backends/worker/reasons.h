#pragma once

namespace opcert::worker {

// Of a refusal that is the worker's own, and no fault of the backend. Released workers say it too.
inline constexpr const char* kOutOfMemory = "the worker ran out of memory";

}  // namespace opcert::worker
