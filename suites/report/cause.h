// What sets a shrunk failure apart, as experiments found it. A fault may have several smallest
// cases, and two faults may have similar ones, so the cases alone cannot say which is which.
//
// A cause is plain data, so reports can be merged and compared without the op or the backend.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opcert {

enum class FailureKind : uint8_t {
  kMismatch,
  kShape,
  kMemory,
  kCrash,
  kTimeout,
  kError,
  kNondeterministic,
  kAcceptedInvalid,
};

// How a mismatch looks, from the mildest. Two that look different often have different causes.
enum class Symptom : uint8_t {
  kNone,      // Not a mismatch.
  kSlight,    // Nearly right, as after a loss of precision.
  kGross,     // Some other number.
  kVanished,  // Every wrong element is zero, or next to it.
  kNotFinite,
};

// Bit i stands for output i.
using OutputSet = uint64_t;

// One key of the case, or one axis of a shape.
struct Factor {
  enum class Role : uint8_t {
    kFloatType,
    kIntegerType,
    kLayout,
    kAddress,    // A view, a misalignment, or a buffer that is used again.
    kSecondRun,  // Of the same created op.
    kOption,     // Any other word, flag or real number of the op.
    kNumber,     // Such as a stride.
    kExtent,     // The size of a tensor.
    kData,
    kHarness,  // Only makes a fault visible, as a guard page does.
  };
  enum class Necessity : uint8_t {
    kUnproven,
    kSpare,   // On fresh data, it fails without this too.
    kNeeded,  // On fresh data, it fails with this and never without.
    kForced,  // The constraints allow nothing simpler.
  };

  std::string key;
  int64_t axis = -1;
  int64_t direction = 0;  // Axes that one fault often treats alike, as rows and columns, share it.
  std::string noun;       // What an axis counts.
  Role role = Role::kOption;
  std::string value;
  int64_t size = 0;      // The largest number in the value, or the bits of a type.
  bool given = false;    // It is not the default.
  bool implied = false;  // No valid case has less of this alone.
  Necessity necessity = Necessity::kUnproven;
  bool stated = false;  // The cases that the report shows bear its necessity out.
  // Other values, with which it was seen to fail, and with which it never did.
  std::vector<std::string> fails_with;
  std::vector<std::string> cures;

  bool operator==(const Factor&) const = default;
};

struct Cause {
  const Factor* Find(std::string_view key, int64_t axis = -1) const;

  std::string line;  // It has no values written out, unless it fails only with those.
  FailureKind kind = FailureKind::kMismatch;
  Symptom symptom = Symptom::kNone;
  OutputSet wrong_outputs = 0;
  // Of so many draws of fresh data, those that failed, and those that were more than slightly off.
  int64_t draws = 0;
  int64_t failed = 0;
  int64_t far_off = 0;
  bool special_data = false;  // Its data is of a kind that only some cases have.
  std::string where;
  std::vector<Factor> factors;
};

std::string_view Name(FailureKind kind);
std::string_view Name(Symptom symptom);
std::string_view Name(Factor::Role role);
std::string_view Name(Factor::Necessity necessity);
// All throw InputError for an unknown name.
void ReadName(std::string_view name, FailureKind& kind);
void ReadName(std::string_view name, Symptom& symptom);
void ReadName(std::string_view name, Factor::Role& role);
void ReadName(std::string_view name, Factor::Necessity& necessity);

}  // namespace opcert
