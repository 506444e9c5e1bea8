#include <algorithm>
#include <cmath>

#include "suites/emulation/step.h"

namespace opcert::emulation {
namespace {

template <class Function>
Kernel Exact(Function function) {
  return [function](const Call& call) {
    std::ranges::transform(call[0].values, call.result.values.begin(), function);
  };
}

// In the C library's single precision.
Kernel Map(float (*function)(float)) {
  return [function](const Call& call) {
    std::ranges::transform(call[0].values, call.result.values.begin(),
                           [&](double x) { return call.machine(function(static_cast<float>(x))); });
  };
}

template <class Function>
Kernel Zip(Function function) {
  return [function](const Call& call) {
    ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
      call.result.values[i] = function(call.machine, call[0][at], call[1][at]);
    });
  };
}

void Constant(const Call& call) {
  std::ranges::transform(call.step.numbers.at("values"), call.result.values.begin(),
                         std::cref(call.machine));
}

void Named(const Call& call) {
  const Format format = Format::Named(call.machine.style.normalized);
  std::ranges::transform(call[0].values, call.result.values.begin(),
                         [&](double x) { return call.machine.Round(x, format); });
}

void Clamp(const Call& call) {
  const Numbers& range = call.step.numbers.at("range");
  const double low = static_cast<float>(range[0]);
  const double high = static_cast<float>(range[1]);
  std::ranges::transform(call[0].values, call.result.values.begin(),
                         [&](double x) { return std::clamp(x, low, high); });
}

void Where(const Call& call) {
  ForEachCoordinate(call.result.shape, [&](int64_t i, const Sizes& at) {
    call.result.values[i] = call[call[0][at] != 0 ? 1 : 2][at];
  });
}

double Remainder(const Machine& m, double a, double b) {
  const double rest = std::fmod(a, b);
  return rest * b < 0 ? m(rest + b) : rest;
}

}  // namespace

Kernels ElementwiseKernels() {
  using M = const Machine&;
  return {
      {"constant", Constant},
      {"cast", [](const Call& call) { call.result.values = call[0].values; }},
      {"finite_only", [](const Call& call) { call.result.values = call[0].values; }},
      {"named", Named},
      {"clamp", Clamp},
      {"where", Where},
      {"either", Where},
      {"negate", Exact([](double x) { return -x; })},
      {"whole", Exact([](double x) { return std::trunc(x); })},
      {"abs", Exact([](double x) { return std::abs(x); })},
      {"square", Map([](float x) { return x * x; })},
      {"sqrt", Map([](float x) { return std::sqrt(x); })},
      {"rsqrt", Map([](float x) { return 1 / std::sqrt(x); })},
      {"exp", Map([](float x) { return std::exp(x); })},
      {"log", Map([](float x) { return std::log(x); })},
      {"expm1", Map([](float x) { return std::expm1(x); })},
      {"log1p", Map([](float x) { return std::log1p(x); })},
      {"atan", Map([](float x) { return std::atan(x); })},
      {"tanh", Map([](float x) { return std::tanh(x); })},
      {"erf", Map([](float x) { return std::erf(x); })},
      {"sigmoid", Map([](float x) { return 1 / (1 + std::exp(-x)); })},
      {"softplus", Map([](float x) { return x > 20 ? x : std::log(1 + std::exp(x)); })},
      {"sin", Map([](float x) { return std::sin(x); })},
      {"cos", Map([](float x) { return std::cos(x); })},
      {"floor", Exact([](double x) { return std::floor(x); })},
      {"round", Exact([](double x) { return std::nearbyint(x); })},
      {"add", Zip([](M m, double a, double b) { return m(a + b); })},
      {"subtract", Zip([](M m, double a, double b) { return m(a - b); })},
      {"multiply", Zip([](M m, double a, double b) { return m(a * b); })},
      {"divide", Zip([](M m, double a, double b) { return m.Divide(a, b); })},
      {"pow", Zip([](M m, double a, double b) { return m(std::pow(a, b)); })},
      {"floor_divide", Zip([](M m, double a, double b) { return std::floor(m(a / b)); })},
      {"trunc_divide", Zip([](M m, double a, double b) { return std::trunc(m(a / b)); })},
      {"remainder", Zip(Remainder)},
      {"fmod", Zip([](M, double a, double b) { return std::fmod(a, b); })},
      {"maximum", Zip([](M, double a, double b) { return Larger(a, b); })},
      {"minimum", Zip([](M, double a, double b) { return -Larger(-a, -b); })},
      {"less", Zip([](M, double a, double b) { return a < b; })},
      {"equal", Zip([](M, double a, double b) { return a == b; })},
  };
}

}  // namespace opcert::emulation
