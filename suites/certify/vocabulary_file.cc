#include "suites/certify/vocabulary_file.h"

#include "suites/plan/suite_file.h"

namespace opcert {
namespace {

constexpr int64_t kVocabularyFormat = 1;
constexpr size_t kColumns = 100;

Terms TermsIn(const toml::table& table, std::string_view key) {
  Terms terms;
  ForEachText(table, key, [&](const std::string& term) { terms.Add(term); });
  return terms;
}

std::string ArrayText(const Terms& terms) {
  std::string text = "[";
  size_t column = kColumns;
  for (const std::string& term : terms.Texts()) {
    const std::string item = fmt::format(" \"{}\",", term);
    if (column + item.size() > kColumns) {
      text += "\n ";
      column = 1;
    }
    text += item;
    column += item.size();
  }
  return text + "\n]";
}

}  // namespace

VocabularyFile ReadVocabularyFile(const std::filesystem::path& path) {
  const toml::table table = ParseToml(path);
  if (CountIn(table, "format", 0) != kVocabularyFormat) {
    throw InputError(fmt::format("{}: this opcert reads vocabularies of format {}", path.string(),
                                 kVocabularyFormat));
  }
  CheckKeys(table, {"format", "edition", "declarations", "op"});
  VocabularyFile file{.declarations = TermsIn(table, "declarations")};
  ForEachTable(table, "op", [&](const toml::table& op) {
    CheckKeys(op, {"name", "keys", "features"});
    file.ops[TextIn(op, "name", "")] = {.edition = CountIn(table, "edition", 1),
                                        .keys = TermsIn(op, "keys"),
                                        .features = TermsIn(op, "features")};
  });
  return file;
}

std::string CurrentVocabularyText(int64_t edition, const std::vector<std::string>& ops) {
  std::string text = fmt::format("format = {}\nedition = {}\n", kVocabularyFormat, edition);
  for (const std::string& op : OpsNamed(ops)) {
    const CaseKind& kind = FindCaseKind(op);
    const Vocabulary vocabulary = VocabularyOf(kind, edition);
    text += fmt::format("\n[[op]]\nname = \"{}\"\nkeys = {}\nfeatures = {}\n", kind.op->name,
                        ArrayText(vocabulary.keys), ArrayText(vocabulary.features));
  }
  return text;
}

}  // namespace opcert
