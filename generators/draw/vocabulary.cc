#include "generators/draw/vocabulary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "generators/draw/schedule.h"

namespace opcert {
namespace {

// Generators do not list their features, and every dimension shows within this many cases.
constexpr int64_t kCasesForFeatures = 2000;

std::string TermText(const std::string& name, const std::vector<std::string>& words) {
  return fmt::format("{}{}{}", name, words.empty() ? "" : "=", fmt::join(words, ","));
}

}  // namespace

void Terms::Add(std::string_view term) {
  size_t end = term.find('=');
  std::vector<std::string>& words = words_[std::string(term.substr(0, end))];
  while (end != std::string_view::npos) {
    term.remove_prefix(end + 1);
    end = term.find(',');
    words.emplace_back(term.substr(0, end));
  }
}

bool Terms::Has(std::string_view name, std::string_view word) const {
  const auto found = words_.find(name);
  return found != words_.end() && std::count(found->second.begin(), found->second.end(), word) > 0;
}

std::vector<std::string> Terms::Texts() const {
  std::vector<std::string> texts;
  texts.reserve(words_.size());
  for (const auto& [name, words] : words_) texts.push_back(TermText(name, words));
  return texts;
}

bool Vocabulary::Admits(const Params& params) const {
  return std::all_of(params.Keys().begin(), params.Keys().end(), [&](const Key& key) {
    if (params.IsDefault(key)) return true;
    const auto* word = std::get_if<std::string>(&params[key]);
    return word ? keys.Has(key.name, *word) : keys.Has(key.name);
  });
}

Vocabulary VocabularyOf(const CaseKind& kind, int64_t edition) {
  Vocabulary vocabulary{.edition = edition};
  for (const Key& key : kind.keys) vocabulary.keys.Add(TermText(key.name, key.words));
  DrawUnscheduled({.kind = &kind}, kCasesForFeatures, [&](const Case& test) {
    for (const Feature& feature : FeaturesOf(test, test.Describe())) {
      vocabulary.features.Add(feature.dimension);
    }
    return true;
  });
  return vocabulary;
}

}  // namespace opcert
