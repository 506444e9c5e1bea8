// A vocabulary: all that a sweep of one op may draw. Generators grow, and a sweep under an old
// vocabulary must still give the cases that it always gave. So what the vocabulary lacks is left
// out before the dice are thrown, never drawn and then dropped.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "generators/case/op_generator.h"

namespace opcert {

// Names, each with the words that it may take.
class Terms {
 public:
  // NAME, or NAME=WORD,WORD. Words add to those that the name has.
  void Add(std::string_view term);
  bool Has(std::string_view name) const { return words_.contains(name); }
  bool Has(std::string_view name, std::string_view word) const;
  // As Add takes them.
  std::vector<std::string> Texts() const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> words_;
};

struct Vocabulary {
  // Whether every key that is set, and its word, is listed.
  bool Admits(const Params& params) const;

  int64_t edition = 0;  // See Dice::Since.
  Terms keys;           // Types and data patterns are the words of keys.
  Terms features;       // The dimensions that the schedule crosses.
};

// All that the op's generator draws today.
Vocabulary VocabularyOf(const CaseKind& kind, int64_t edition);

}  // namespace opcert
