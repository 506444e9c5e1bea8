#include "reference/primitives/reductions/scan.h"

#include <algorithm>
#include <cmath>

#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"
#include "reference/primitives/reductions/extremum.h"
#include "reference/primitives/reductions/running_sum.h"

namespace opcert {
namespace {

// Each kind gives its value, and a Line, whose Next gives the error of each total in turn.
struct Add {
  static constexpr const char* kName = "cumsum";
  template <class T>
  static T Of(const T& a, const T& b) {
    return a + b;
  }

  class Line {
   public:
    Line(const Arithmetic& arithmetic, ElementType type, std::span<const double> terms)
        : arithmetic_(arithmetic), type_(type), terms_(terms) {}

    Error Next(const Uncertain& term, double value) {
      // Coherence takes a pass over the terms, so it is measured at lengths a quarter apart, and a
      // total between two of them gets the greater.
      if (++count_ > measured_) {
        measured_ = std::min(terms_.size(), measured_ + measured_ / 4);
        behind_ = std::exchange(ahead_, arithmetic_.Coherence(terms_.first(measured_)));
      }
      sum_.Add(term);
      return sum_.Total(arithmetic_, type_, value, std::max(behind_, ahead_));
    }

   private:
    const Arithmetic& arithmetic_;
    ElementType type_;
    std::span<const double> terms_;
    RunningSum sum_;
    size_t count_ = 0;
    size_t measured_ = Arithmetic::kShortSum;
    double behind_ = 0;
    double ahead_ = 0;
  };
};

struct Multiply {
  static constexpr const char* kName = "cumprod";
  template <class T>
  static T Of(const T& a, const T& b) {
    return a * b;
  }

  // However n factors are grouped, there are n - 1 roundings, and each scales the whole product.
  class Line {
   public:
    Line(const Arithmetic& arithmetic, ElementType type, std::span<const double> /*factors*/)
        : arithmetic_(arithmetic), type_(type), real_(IsFloat(type)) {}

    Error Next(const Uncertain& factor, double value) {
      const Spread own = factor.error.About(factor.value);
      const double most = std::abs(factor.value) + own.radius;
      carried_ = carried_ * most + own * std::abs(std::exchange(product_, value));
      rise_ = std::max(1.0, rise_) * most;
      fall_ = std::min(1.0, fall_) * std::max(0.0, std::abs(factor.value) - own.radius);
      peak_ = std::max(peak_, rise_);
      underflows_ = underflows_ || fall_ < 2 * arithmetic_.tiny / arithmetic_.u;
      const double growth = std::expm1(++count_ * arithmetic_.u_sum);
      lost_ =
          lost_ || factor.error.HasNoBound() || !std::isfinite(value) ||
          (real_ ? arithmetic_.MayOverflow(peak_ * (1 + growth)) : !HoldsWhole(type_, 0, peak_));
      if (lost_) return Error::Anything();
      if (!real_) return Error::Around(value, carried_);
      const double size = std::abs(value) + carried_.radius;
      // What one run of factors loses near zero is multiplied by the runs before and after it.
      const double underflow = underflows_ ? count_ * arithmetic_.tiny * peak_ * peak_ : 0;
      return Error::Around(value,
                           carried_ + Spread::Worst(size * growth + underflow * (1 + growth)));
    }

   private:
    const Arithmetic& arithmetic_;
    ElementType type_;
    bool real_;
    double count_ = 0;
    double product_ = 1;
    Spread carried_;
    // The largest and the smallest product of a run of factors that ends here.
    double rise_ = 1;
    double fall_ = 1;
    double peak_ = 1;  // The largest of any run.
    bool underflows_ = false;
    bool lost_ = false;
  };
};

struct Greatest {
  static constexpr const char* kName = "cummax";
  template <class T>
  static T Of(const T& a, const T& b) {
    return Greater(a, b);
  }

  class Line {
   public:
    Line(const Arithmetic& arithmetic, ElementType /*type*/, std::span<const double> /*terms*/)
        : arithmetic_(arithmetic) {}

    Error Next(const Uncertain& term, double value) {
      best_ = {value, GreaterError(arithmetic_, best_, term)};
      return best_.error;
    }

   private:
    const Arithmetic& arithmetic_;
    Uncertain best_ = {-kInfinity, Error::Exact(-kInfinity)};
  };
};

template <class Kind>
class Scan : public Primitive<Scan<Kind>> {
 public:
  static constexpr bool kSelects = std::is_same_v<Kind, Greatest>;

  Scan(const Value& x, int64_t axis) : axis_(x.Axis(axis)), lines_(x.shape(), axis_) {
    this->operands = {x};
    this->shape = x.shape();
    this->type = kSelects ? x.type() : CommonType(x, x);
  }

  Record Save() const override { return {Kind::kName, {{"axis", static_cast<int64_t>(axis_)}}}; }
  int64_t Reduction() const override { return lines_.length; }
  std::string_view Rule() const override { return kSelects ? "" : "scan"; }
  bool OnlySelects() const override { return kSelects; }
  int64_t ErrorGroup(int64_t index) const override { return lines_.LineOf(index); }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < lines_.count; ++line) {
      for (int64_t n = 0, i = lines_.Start(line); n < lines_.length; ++n, i += lines_.step) {
        out[i] = n == 0 ? in[0][i] : Kind::Of(out[i - lines_.step], in[0][i]);
      }
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, this->operands[0]);
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    std::vector<double> terms(lines_.length);
    for (int64_t line = 0; line < lines_.count; ++line) {
      const int64_t start = lines_.Start(line);
      for (int64_t n = 0; n < lines_.length; ++n) terms[n] = x.values[start + n * lines_.step];
      typename Kind::Line totals(frame.arithmetic, this->type, terms);
      for (int64_t n = 0, i = start; n < lines_.length; ++n, i += lines_.step) {
        errors[i] = totals.Next(x[i], y[i]);
      }
    }
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const int64_t end = box.start[axis_] + box.shape[axis_];
    const Value head = Apply<Scan>(slicer(this->operands[0], box.Along(axis_, 0, end)), axis_);
    return Slice(head, axis_, box.start[axis_], end);
  }

 private:
  size_t axis_;
  Lines lines_;
};

template <class Kind>
Loader LoaderOf() {
  return {Kind::kName, 1, 1, [](const Record& r, const Outputs& in) {
            return Apply<Scan<Kind>>(in[0], r.Int("axis"));
          }};
}

}  // namespace

Value CumSum(const Value& x, int64_t axis) { return Apply<Scan<Add>>(x, axis); }
Value CumProd(const Value& x, int64_t axis) { return Apply<Scan<Multiply>>(x, axis); }
Value CumMax(const Value& x, int64_t axis) { return Apply<Scan<Greatest>>(x, axis); }

std::vector<Loader> ScanLoaders() {
  return {LoaderOf<Add>(), LoaderOf<Multiply>(), LoaderOf<Greatest>()};
}

}  // namespace opcert
