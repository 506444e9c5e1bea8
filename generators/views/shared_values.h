// Elements that lie at one address have one value: along a broadcast axis, or in two inputs.
#pragma once

#include "generators/case/case.h"
#include "generators/views/places.h"

namespace opcert {

bool SharesValues(const Signature& signature, const std::vector<Place>& places);
// Gives each such element the value of the first of them.
void ShareValues(const Signature& signature, const std::vector<Place>& places, Inputs& inputs);
// Throws InputError for given values that sharing would replace.
void CheckSharedValues(const Case& test, const Signature& signature,
                       const std::vector<Place>& places);

}  // namespace opcert
