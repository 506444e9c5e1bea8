// How the queries and keys of a case are shared out among its sequences, and where the keys lie.
#pragma once

#include <optional>

#include "generators/case/op_generator.h"

namespace opcert {

// The data keys that decide it.
Key SpansKey();
Schema PageKeys();

// A query or a key.
struct SequencePlace {
  int64_t sequence;
  int64_t position;
};

class Sequences {
 public:
  Sequences(const Params& params, const Signature& signature);

  int64_t Count() const { return std::ssize(query_offsets) - 1; }
  int64_t Queries(int64_t s) const { return query_offsets[s + 1] - query_offsets[s]; }
  int64_t Keys(int64_t s) const { return key_offsets[s + 1] - key_offsets[s]; }
  // Rows count through all the axes before the heads. A cache's row may be of no sequence.
  std::optional<SequencePlace> QueryAt(int64_t row) const;
  std::optional<SequencePlace> KeyAt(int64_t row) const;

  Shape query_offsets;
  Shape key_offsets;
  Shape page_table;  // Empty without a cache.
  int64_t page_size = 0;

 private:
  void DrawLengths(const Params& params);
  void HandOutPages(const Params& params);

  std::vector<std::optional<SequencePlace>> pages_;  // What the first slot of each holds.
};

}  // namespace opcert
