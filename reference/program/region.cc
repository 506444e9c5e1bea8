#include "reference/program/region.h"

#include "reference/primitives/movement/view.h"
#include "reference/program/node.h"

namespace opcert {

Value Slicer::operator()(const Value& value, const Box& box) {
  if (box.shape == value.shape()) return value;
  Value& region = regions_[{value.get(), box}];
  if (!region) region = value->Region(box, *this);
  if (!region) region = Crop(value, box);
  return region;
}

}  // namespace opcert
