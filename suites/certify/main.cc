// opcert-freeze OP=COUNT... prints a must-pass list: cheap generated cases that prove something
// even under the loosest declarations that the profiles accept.
// opcert-freeze --vocabulary EDITION OP... prints all that this build draws for those ops.
#include <cstdio>

#include "generators/case/case_line.h"
#include "generators/draw/schedule.h"
#include "suites/certify/vocabulary_file.h"
#include "suites/runner/trial.h"

namespace opcert {
namespace {

constexpr int64_t kMaxListedWork = 2'000'000;
constexpr int64_t kMostBlocks = 40;

Declarations Loosest(const Case& test) {
  Declarations declared;
  declared.Set("accumulator_rounding", "any");
  declared.Set("softmax", "online");
  declared.Set("division_ulps", "4");
  declared.Set("winograd", "4");
  declared.Set("transform", "fft");
  declared.Set("math", "fast");
  declared.Set("operand_rounding", "any");
  declared.Set("activations", "int8");
  declared.Set("activation_scale", "f16");
  declared.Set("quantize_ties", "any");
  const ElementType type = test.MainType();
  if (!IsFloat(type) || Bits(type) != 16) return declared;
  declared.Set("operands", Name(type));
  for (const std::string_view name : kIntermediateNames) {
    declared.Set(fmt::format("intermediates.{}", name), Name(type));
  }
  return declared;
}

bool Qualifies(const Case& test) {
  if (test.Describe().work > kMaxListedWork) return false;
  Trial trial(test);
  return std::all_of(trial.stages.begin(), trial.stages.end(), [&](Stage& stage) {
    const Discernment& discernment = stage.Allow(Loosest(test)).discernment;
    return discernment.doubt.empty() && !discernment.trivial;
  });
}

void Print(const CaseKind& kind, int64_t count) {
  for (int64_t block = 0; count > 0; ++block) {
    if (block == kMostBlocks) {
      throw std::runtime_error(fmt::format("too few cases of {} qualify", kind.op->name));
    }
    for (const Case& test : ScheduleBlock({&kind, SweepMode::kPlain, 1, "list"}, block)) {
      if (count == 0 || !Qualifies(test)) continue;
      fmt::print("{}\n", CaseLine(test));
      --count;
    }
  }
}

}  // namespace
}  // namespace opcert

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.size() > 2 && words[0] == "--vocabulary") {
      fmt::print("{}", opcert::CurrentVocabularyText(std::stoll(words[1]),
                                                     {words.begin() + 2, words.end()}));
      return 0;
    }
    for (const std::string& word : words) {
      const size_t equals = word.find('=');
      opcert::Print(opcert::FindCaseKind(word.substr(0, equals)),
                    std::stoll(word.substr(equals + 1)));
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "usage: opcert-freeze OP=COUNT... | --vocabulary EDITION OP... (%s)\n",
                 error.what());
    return 2;
  }
}
