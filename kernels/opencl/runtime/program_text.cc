#include "kernels/opencl/runtime/program_text.h"

#include <algorithm>
#include <set>
#include <sstream>
#include <stdexcept>

namespace opcert::kernels::opencl {
namespace {

struct Source {
  std::string_view name, text;
};

constexpr Source kSources[] = {
#include "programs.inc"
};

void Append(const std::string& file, std::set<std::string>& seen, std::ostream& out) {
  if (!seen.insert(file).second) return;
  const auto* source = std::ranges::find(kSources, file, &Source::name);
  if (source == std::end(kSources)) throw std::logic_error("no program " + file);
  constexpr std::string_view kInclude = "#include \"kernels/opencl/";
  std::istringstream lines{std::string(source->text)};
  std::string line;
  out << "#line 1 \"" << file << "\"\n";
  for (int next = 2; std::getline(lines, line); ++next) {
    if (line.starts_with(kInclude)) {
      Append(line.substr(kInclude.size(), line.rfind('"') - kInclude.size()), seen, out);
      out << "#line " << next << " \"" << file << "\"\n";
    } else {
      out << line << '\n';
    }
  }
}

}  // namespace

std::string ProgramText(std::string_view file) {
  std::set<std::string> seen;
  std::ostringstream text;
  // First, since the other arguments.h include it for the host alone.
  Append("shared/arguments.h", seen, text);
  Append(std::string(file), seen, text);
  return text.str();
}

}  // namespace opcert::kernels::opencl
