// Other projects' comparison rules, each with its own kind of data.
#pragma once

#include <span>
#include <vector>

#include "generators/data/filling.h"
#include "suites/runner/trial.h"

namespace opcert::detection {

// What a rule may depend on.
struct Setting {
  std::string_view op;
  ElementType type;  // Of the output.
  bool dot_product = false;
  bool weight_only = false;
  bool biased = false;
  int64_t terms = 1;
  int64_t data_set = 0;  // For a peer that has several.

  bool Integer() const { return !IsFloat(type); }
  bool Narrow() const { return Bits(type) == 16; }
};

// One output. Integers are counted from their zero point.
struct Compared {
  std::vector<double> actual;
  std::vector<double> reference;  // Rounded to the output's type.
  std::vector<double> exact;
  std::vector<double> magnitude;  // Of a dot product's terms, if the peer asks for it.
};

struct Peer {
  std::string_view name;
  bool (*covers)(const Setting& setting);
  // Overwrites x, w, bias, key or value, where it is a float.
  void (*fill)(const Setting& setting, Random& random, Tensor& tensor);
  bool (*passes)(const Setting& setting, const Compared& compared);
  bool needs_magnitude = false;
};

std::vector<Peer> Peers();
Peer Tosa();

template <class Holds>
bool AllElements(const Compared& compared, Holds holds) {
  return std::equal(compared.actual.begin(), compared.actual.end(), compared.reference.begin(),
                    [&](double y, double r) { return y == r || holds(y, r); });
}

}  // namespace opcert::detection
