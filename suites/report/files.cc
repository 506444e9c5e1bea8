#include "suites/report/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <memory>

#include "reference/input_error.h"

namespace opcert {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Fail(std::string_view verb, const fs::path& path, int error) {
  throw InputError(fmt::format("cannot {} {}: {}", verb, path.string(), std::strerror(error)));
}

// A device or a pipe, which cannot be replaced.
bool IsStream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

fs::path Target(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(path, error);
  if (error) Fail("write", path, error.value());
  if (fs::is_directory(target, error)) Fail("write", path, EISDIR);
  return target;
}

fs::path Temporary(const fs::path& target) {
  return fmt::format("{}.{}.tmp", target.string(), getpid());
}

// Returns the error number, or 0.
int WriteTo(const fs::path& path, std::string_view bytes, bool durable) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (!file) return errno;
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                       std::fflush(file) == 0 && (!durable || fsync(fileno(file)) == 0);
  const int error = written ? 0 : errno;
  return std::fclose(file) == 0 || error ? error : errno;
}

}  // namespace

std::string ReadFile(const fs::path& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) Fail("read", path, errno);
  std::string bytes;
  char chunk[1 << 16];
  while (const size_t count = std::fread(chunk, 1, sizeof chunk, file.get())) {
    bytes.append(chunk, count);
  }
  if (std::ferror(file.get())) Fail("read", path, errno);
  return bytes;
}

std::string ReadText(const fs::path& path) {
  std::string text = ReadFile(path);
  if (text.find('\0') != std::string::npos) {
    throw InputError(path.string() + " is not UTF-8 text; save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

void WriteFile(const fs::path& path, std::string_view bytes) {
  if (IsStream(path)) {
    if (const int error = WriteTo(path, bytes, false)) Fail("write", path, error);
    return;
  }
  const fs::path target = Target(path);
  const fs::path temporary = Temporary(target);
  int error = WriteTo(temporary, bytes, true);
  if (!error && std::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (!error) return;
  std::remove(temporary.c_str());
  Fail("write", path, error);
}

void CheckWritable(const fs::path& path) {
  if (IsStream(path)) return;
  const fs::path probe = Temporary(Target(path));
  const int error = WriteTo(probe, std::string(4096, ' '), false);
  std::remove(probe.c_str());
  if (error) Fail("write", path, error);
}

void MakeDirectories(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) Fail("create", path, error.value());
}

}  // namespace opcert
