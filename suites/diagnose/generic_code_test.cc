// Generic code knows an op by the roles that it declares, and never by a name.
#include <gmock/gmock.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "generators/case/op_generator.h"
#include "generators/draw/schedule.h"
#include "suites/report/files.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

constexpr const char* kGenericFolders[] = {
    "generators/conditions", "generators/solve",   "generators/case",   "generators/data",
    "generators/draw",       "generators/generic", "generators/shrink", "generators/views",
    "suites/certify",        "suites/cli",         "suites/coverage",   "suites/diagnose",
    "suites/exchange",       "suites/plan",        "suites/report",     "suites/run",
    "suites/runner",         "suites/report/html"};

// The record of a release, and tests.
constexpr const char* kExemptFiles[] = {"abi_1.cc", "_test.cc"};

// What comes before a word that means something else there, such as a field of a report.
constexpr const char* kOtherMeanings[] = {
    "visit(", "UnknownName(", "selection[", "Set(property, ", "Set(failure, ", "declared.Set(",
};
constexpr std::pair<const char*, const char*> kHomonyms[] = {
    {"bench_command.cc", "layout"},  // A field of its JSON.
    {"case_line.cc", "x"},           // Joins sizes.
    {"expression.cc", "w"},          // An axis.
    {"expression.cc", "n"},          // Another.
    {"loosening.cc", "softmax"},     // A declaration.
    {"loosening.cc", "empty_rows"},  // Another.
    {"range_text.cc", "x"},          // Joins sizes.
    {"report_page.cc", "key"},       // A heading.
    {"stored_op.cc", "type"},        // A field of the file.
    {"opt_in.cc", "type"},           // The scope of a feature.
    {"vocabulary_file.cc", "keys"},  // A field of the file.
    {"where.cc", "y"},               // The end of a noun.
};

std::set<std::string> NamesOfOps() {
  std::set<std::string> names;
  for (const CaseKind& kind : AllCaseKinds()) {
    // The library's other names are everyday words, such as `max` and `count`.
    if (!kind.spec || kind.op->name.find('_') != std::string::npos) names.emplace(kind.op->name);
    if (kind.spec) continue;
    DrawUnscheduled({.kind = &kind}, kScheduleBlock, [&](const Case& test) {
      for (const TensorSpec& input : test.Describe().inputs) names.emplace(input.name);
      return true;
    });
    for (const Key& key : kind.op->keys + kind.generator.data_keys) names.insert(key.name);
    for (const Field& field : kind.generator.fields) names.insert(field.key.name);
  }
  names.erase("data");  // Every op has it.
  for (const std::string& name : std::set(names)) {
    names.insert(std::string(kThen) + name);
    // An ending, such as _scale, picks out tensors too.
    if (name.find('_') == 1) names.insert(name.substr(1));
  }
  return names;
}

// The names that a line of source spells as a string, or reads as the default of Params::Type.
std::vector<std::string> NamesIn(const std::string& line, const std::set<std::string>& names) {
  std::vector<std::string> found;
  const std::string code = line.substr(0, line.find("// "));
  if (code.find("params.Type()") != std::string::npos) found.emplace_back("type");
  for (size_t open = code.find('"'); open != std::string::npos;) {
    const size_t close = code.find('"', open + 1);
    const std::string word = code.substr(open + 1, close - open - 1);
    const auto precedes = [&](const char* text) { return code.substr(0, open).ends_with(text); };
    if (names.contains(word) && std::ranges::none_of(kOtherMeanings, precedes))
      found.push_back(word);
    open = close;
  }
  return found;
}

TEST(GenericCode, TheSearchFindsEachKindOfName) {
  const std::set<std::string> names = NamesOfOps();
  EXPECT_THAT(
      NamesIn(R"(f("groups", "conv2d", "bias", "_scale", "seed", params.Type()); // "x")", names),
      testing::UnorderedElementsAre("groups", "conv2d", "bias", "_scale", "type"));
}

TEST(GenericCode, NamesNoOpKeyOrInput) {
  const std::set<std::string> names = NamesOfOps();
  for (const char* folder : kGenericFolders) {
    for (const fs::path& path : fs::directory_iterator(fs::path(OPCERT_SOURCE_DIR) / folder)) {
      const std::string file = path.filename();
      const auto exempt = [&](const char* ending) { return file.ends_with(ending); };
      if (!(file.ends_with(".cc") || file.ends_with(".h")) ||
          std::ranges::any_of(kExemptFiles, exempt))
        continue;
      std::istringstream source(ReadFile(path));
      std::string line;
      for (int number = 1; std::getline(source, line); ++number) {
        for (const std::string& name : NamesIn(line, names)) {
          const auto homonym = [&](const auto& known) {
            return file == known.first && name == known.second;
          };
          EXPECT_TRUE(std::ranges::any_of(kHomonyms, homonym))
              << folder << "/" << file << ":" << number << " names " << name
              << "; ask for a role instead, or list it as a homonym";
        }
      }
    }
  }
}

}  // namespace
}  // namespace opcert
