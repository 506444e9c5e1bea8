// Plain kernels for the op library, and the faults that can be switched on in them.
#pragma once

#include <functional>
#include <vector>

#include "backends/calibration/library/run.h"

namespace opcert::library {

struct Kernel {
  const char* op;
  std::function<void(Run&)> run;
};

// The kernel asks for it by name, with Run::Faulty.
struct Fault {
  const char* name;
  const char* ops;  // With blanks between them.
  const char* about;
  const char* source;  // The address of the public report that it is rebuilt from.
};

// Another right way to compute some ops, as an engine does. Its kernels make their declarations.
struct Method {
  const char* name;
  const char* about;
  std::vector<Kernel> kernels;
};

struct Family {
  std::vector<Kernel> kernels;
  std::vector<Fault> faults = {};
  std::vector<Method> methods = {};
};

// Joins the parts of a family's files.
Family operator+(Family first, const Family& second);

Family ElementwiseFamily();
Family ActivationFamily();
Family ReductionFamily();
Family SelectionFamily();
Family MovementFamily();
Family AttentionFamily();
Family ProductFamily();
Family ExpertFamily();
Family QuantizationFamily();
Family RecurrentFamily();
Family VisionFamily();
Family GradientFamily();

}  // namespace opcert::library
