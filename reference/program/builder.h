// All that a definition may use. docs/programs.md describes each.
#pragma once

#include "reference/primitives/attention.h"
#include "reference/primitives/binary.h"
#include "reference/primitives/cast.h"
#include "reference/primitives/choice.h"
#include "reference/primitives/convolution.h"
#include "reference/primitives/dequantize.h"
#include "reference/primitives/matmul.h"
#include "reference/primitives/normalize.h"
#include "reference/primitives/quantize.h"
#include "reference/primitives/range.h"
#include "reference/primitives/reduce.h"
#include "reference/primitives/softmax.h"
#include "reference/primitives/source.h"
#include "reference/primitives/unary.h"
#include "reference/primitives/view.h"
