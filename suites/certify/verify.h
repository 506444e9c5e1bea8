// Checks a certificate against its results, and those against a backend.
#pragma once

#include "suites/certify/certify.h"

namespace opcert {

struct Verification {
  std::string rejection;  // Empty if the certificate is sound; the rest is valid only then.
  Profile profile;
  Results results;
  Certificate certificate;  // As it was recomputed.
  std::vector<std::string> notes;
};

// Throws InputError only if the folder holds no certificate that this opcert can read.
Verification Verify(const std::filesystem::path& folder);
// Runs `count` cases, chosen at random, again. Sets the rejection, or adds a note.
void ReplaySample(const std::filesystem::path& folder, const std::vector<Variant>& available,
                  const std::string& launcher, int64_t count, RunOptions run,
                  Verification& verification);

}  // namespace opcert
