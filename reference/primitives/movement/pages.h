// The sequences that a paged cache holds.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// `cache` is an input of [page, slot, head, feature]. Position i of sequence s lies in slot
// i % slots of the page table[s, i / slots]. The result is [sequence, head, position, feature],
// with zeros from each length on: neither those slots nor their pages' numbers are read. A length
// or a page that is out of range makes the evaluation throw InputError.
Value Pages(const Value& cache, const Value& table, const Value& lengths);

}  // namespace opcert
