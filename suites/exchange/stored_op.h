// An op that is one program, on tensors of fixed shapes. A folder holds it as op.json and
// program.json, so that a case of a user's op can be judged where its definition is not at hand.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generators/case/case.h"
#include "reference/bounds/declarations.h"
#include "reference/spec/op_spec.h"

namespace opcert {

struct StoredOp {
  struct Input {
    std::string name;
    ElementType type;
    Shape shape;
  };

  // Throws InputError for a bad declaration.
  Declarations Declared() const;

  std::string name;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;
  Outputs program;
  std::map<std::string, std::string> declarations;  // Of arithmetic alone.
};

std::vector<StoredOp::Input> StoredInputs(const Inputs& inputs);
OpSpec SpecOf(const StoredOp& op);
// The one case of such an op, on these inputs.
Case CaseOf(const CaseKind& kind, const Inputs& inputs);

// Empty unless it is a folder with op.json. Throws InputError, naming the file.
std::optional<StoredOp> ReadStoredOp(const std::filesystem::path& folder);
// program.json is part of every exported case, so this writes op.json alone.
void WriteStoredOp(const StoredOp& op, const std::filesystem::path& folder);

}  // namespace opcert
