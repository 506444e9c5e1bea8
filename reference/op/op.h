// An op as the reference defines it: its keys, its rules of validity, and its oracle.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "reference/bounds/declarations.h"
#include "reference/judge/tolerance.h"
#include "reference/op/params.h"
#include "reference/op/signature.h"

namespace opcert {

// The oracle's answer for one set of inputs, which must outlive it. It is computed once, however
// many backends are then held to it.
class Expectation {
 public:
  virtual ~Expectation() = default;

  // Per output, in logical order, before any rounding to the output's type.
  const std::vector<std::vector<double>>& Values() const { return values_; }
  // One element again, by the same code in multiprecision.
  virtual double PreciseValue(size_t output, int64_t index) const = 0;
  // Per output, what a backend with these declarations may return.
  virtual std::vector<Tolerance> Allow(const Declarations& declared) const = 0;
  // What a kernel that ignored its activations would return: the bias alone, say.
  virtual double IdleValue(size_t /*output*/, int64_t /*index*/) const { return 0; }

 protected:
  std::vector<std::vector<double>> values_{1};
};

struct Op {
  std::string_view name;
  Schema keys;
  Signature (*describe)(const Params& params);
  // For valid parameters alone.
  std::unique_ptr<Expectation> (*expect)(const Params& params, const Signature& signature,
                                         const Inputs& inputs);
  // Adds the attributes that depend on constant inputs. May be null.
  void (*resolve)(const Params& params, const Inputs& inputs, Attributes& attributes) = nullptr;
};

// For Op::expect.
template <class Derived>
std::unique_ptr<Expectation> Expect(const Params& params, const Signature& signature,
                                    const Inputs& inputs) {
  return std::make_unique<Derived>(params, signature, inputs);
}

const std::vector<Op>& AllOps();
// Throws InputError for an unknown name.
const Op& FindOp(std::string_view name);

}  // namespace opcert
