// The file that lists what a profile version admits. docs/formats.md describes it.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "generators/draw/vocabulary.h"

namespace opcert {

struct VocabularyFile {
  std::map<std::string, Vocabulary, std::less<>> ops;
  Terms declarations;  // One that is named here is acceptable only with its words.
};

// Throws InputError.
VocabularyFile ReadVocabularyFile(const std::filesystem::path& path);
// A file of all that this build draws, without declarations.
std::string CurrentVocabularyText(int64_t edition, const std::vector<std::string>& ops);

}  // namespace opcert
