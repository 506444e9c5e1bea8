// What the ops on a paged cache draw alike.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Sets `ctype` and the two scales' flags, to go with the case's `type`.
void DrawCacheType(Dice& dice, Params& params);
// Mostly one that engines use, and never far above `slots`.
int64_t DrawPageSize(Dice& dice, int64_t slots);

// `page_order`, for the order in which pages are handed out.
Key PageOrderKey();
void DrawPageOrder(Dice& dice, Params& params);
// Every page once, in that order.
Shape PagesInOrder(const Params& params, int64_t pages);

}  // namespace opcert
