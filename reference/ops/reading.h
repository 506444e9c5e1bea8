// ONNX's text sizes three kinds of window otherwise than ONNX Runtime does, and its opsets differ
// on one of them. A line follows ONNX Runtime, unless its key `reading` names an opset's text.
#pragma once

#include "reference/op/params.h"
#include "reference/op/signature.h"

namespace opcert {

// opset21 stands for the earlier ones too, and opset22 for the later.
inline Key ReadingKey() { return OptionalWordKey("reading", {"opset21", "opset22"}); }

inline bool FollowsText(const Params& params) { return params.Has("reading"); }
// Whether ceil mode keeps a last window that starts past the input.
inline bool KeepsEmptyWindow(const Params& params) {
  return FollowsText(params) && params.Word("reading") == "opset21";
}

// Left out by default, so that only a backend that opts in meets it.
inline void AddReadingAttribute(const Params& params, Signature& signature) {
  if (FollowsText(params)) signature.attributes.emplace_back("reading", params["reading"]);
}

}  // namespace opcert
