#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "reference/input_error.h"
#include "suites/cli/command.h"
#include "suites/report/report.h"
#include "suites/report/text.h"
#include "suites/runner/heap.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/variant.h"

namespace opcert {
namespace {

// CLI11's own conversion takes -1 for an unsigned number, and 010 for eight.
template <class Number>
void ReadNumber(const Option& option, const std::string& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  if constexpr (std::is_same_v<Number, double>) {
    if (whole && number > 0 && number < 1e9) return;
    throw InputError(fmt::format("{} takes a positive number, not '{}'", option.name, text));
  } else {
    constexpr bool kSigned = std::is_signed_v<Number>;
    const Number low = kSigned ? option.min : 0;
    const Number high = kSigned ? 1'000'000'000 : std::numeric_limits<Number>::max();
    if (whole && number >= low && number <= high) return;
    throw InputError(fmt::format("{} takes a whole number from {} to {}, not '{}'", option.name,
                                 low, high, text));
  }
}

ByteSize ReadSize(const Option& option, const std::string& text) {
  // In megabytes, since CLI11 keeps six digits.
  const std::map<std::string, double> units = {{"M", 1},    {"MB", 1},    {"MiB", 1},
                                               {"G", 1024}, {"GB", 1024}, {"GiB", 1024}};
  std::string scaled = text;
  double bytes = 0;
  using Parser = CLI::AsNumberWithUnit;
  const auto strictness = Parser::Options(Parser::CASE_INSENSITIVE | Parser::UNIT_REQUIRED);
  try {
    if (Parser(units, strictness)(scaled).empty())
      bytes = 0x1p20 * std::strtod(scaled.c_str(), nullptr);
  } catch (const CLI::ValidationError&) {
    bytes = 0;
  }
  if (bytes >= 1 && bytes < 0x1p60) return {static_cast<int64_t>(bytes)};
  throw InputError(
      fmt::format("{} takes a size such as 500M or 1.5G, not '{}'", option.name, text));
}

template <class Target>
CLI::Option* Add(CLI::App& app, const Option& option, Target* target) {
  if constexpr (std::is_same_v<Target, bool>) {
    return app.add_flag(option.name, *target, option.help);
  } else if constexpr (std::is_same_v<Target, ByteSize>) {
    return app
        .add_option_function<std::string>(
            option.name,
            [&option, target](const std::string& text) { *target = ReadSize(option, text); },
            option.help)
        ->take_last();
  } else if constexpr (std::is_arithmetic_v<Target>) {
    return app
        .add_option_function<std::string>(
            option.name,
            [&option, target](const std::string& text) { ReadNumber(option, text, *target); },
            option.help)
        ->take_last();
  } else {
    CLI::Option* added = app.add_option(option.name, *target, option.help);
    // A repeated flag takes one value each time, and leaves positional arguments alone.
    return option.name.starts_with("-") ? added->allow_extra_args(false) : added;
  }
}

int Main(int argc, char** argv) {
  CLI::App app("Checks neural-network kernels against double-precision oracles.", "opcert");
  app.set_version_flag("--version", fmt::format("opcert {}", Version()));
  app.footer(
      "Exit codes: 0 conforms, 1 does not, 2 bad usage or input, 3 a backend cannot start.\n\n"
      "Examples:\n"
      "  opcert run\n"
      "  opcert run --backend ./my_port.so --suite standard --json report.json\n"
      "  opcert replay 'conv2d x=1x3x8x8 oc=4 k=3 pad=same' --backend cpu");
  app.require_subcommand(1);
  const std::vector<std::unique_ptr<Command>> commands = AllCommands();
  std::vector<std::string> names;
  for (const auto& command : commands) {
    names.push_back(command->name);
    CLI::App& sub = *app.add_subcommand(command->name, command->summary);
    sub.footer("Examples:\n" + command->examples);
    for (const Option& option : command->options) {
      std::visit([&](auto* target) { return Add(sub, option, target); }, option.target)
          ->type_name(option.value)
          ->required(option.required);
    }
  }
  if (argc > 1 && argv[1][0] != '-' && std::count(names.begin(), names.end(), argv[1]) == 0) {
    throw InputError(UnknownName("command", argv[1], names));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see opcert --help", error.what()));
  }
  SurviveFailedWrites();
  CatchInterrupts();
  KeepFreedMemory();
  Command& command = **std::find_if(commands.begin(), commands.end(),
                                    [&](const auto& c) { return app.got_subcommand(c->name); });
  command.program = argv[0];
  const Exit code = command.Run();
  command.outputs.Print("");
  return static_cast<int>(command.outputs.AllWritten() ? code : Exit::kBadInput);
}

int Fail(Exit code, const std::exception& error) {
  Complain(ErrorText(error));
  return static_cast<int>(code);
}

}  // namespace
}  // namespace opcert

int main(int argc, char** argv) {
  using opcert::Exit;
  try {
    return opcert::Main(argc, argv);
  } catch (const opcert::Interrupted& error) {
    return opcert::Fail(Exit::kInterrupted, error);
  } catch (const opcert::BackendUnavailable& error) {
    return opcert::Fail(Exit::kCannotStart, error);
  } catch (const std::exception& error) {
    return opcert::Fail(Exit::kBadInput, error);
  }
}
