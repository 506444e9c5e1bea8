// Recurrences in the forms that engines use: in order, by a parallel scan, and in chunks.
#include <algorithm>
#include <cmath>
#include <functional>

#include "suites/emulation/step.h"

namespace opcert::emulation {
namespace {

using Matrix = std::vector<Numbers>;

bool InOrder(const Machine& m) {
  return m.style.order == Order::kForward || m.style.order == Order::kBackward;
}

// The sums of a chunk's logarithms, from its start.
Numbers Totals(const Machine& m, const Numbers& logs, size_t first, size_t count) {
  Numbers totals(&logs[first], &logs[first] + count);
  m.Scan(totals, [](double a, double b) { return a + b; });
  return totals;
}

Numbers ScanInOrder(const Machine& m, Numbers terms, const Numbers& logs, double state) {
  for (size_t t = 0; t < terms.size(); ++t) {
    const double kept = m.Exp(logs[t]) * state;
    terms[t] = state = m((m.style.fma ? kept : m(kept)) + terms[t]);
  }
  return terms;
}

Numbers ScanByDoubling(const Machine& m, Numbers terms, Numbers decays, double state) {
  for (double& decay : decays) decay = m.Exp(decay);
  terms[0] = m(m(decays[0] * state) + terms[0]);
  for (size_t reach = 1; reach < terms.size(); reach *= 2) {
    for (size_t t = terms.size(); t-- > reach;) {
      terms[t] = m(m(decays[t] * terms[t - reach]) + terms[t]);
      decays[t] = m(decays[t] * decays[t - reach]);
    }
  }
  return terms;
}

// As Mamba-2: a chunk is a product with the exponentials of differences.
Numbers ScanInChunks(const Machine& m, const Numbers& terms, const Numbers& logs, double state) {
  const size_t chunk = m.style.order == Order::kLanes ? 256 : 64;
  Numbers out;
  for (size_t first = 0; first < terms.size(); first += chunk) {
    const Numbers totals = Totals(m, logs, first, std::min(chunk, terms.size() - first));
    for (size_t t = 0; t < totals.size(); ++t) {
      Numbers decays(t + 1);
      for (size_t s = 0; s <= t; ++s) decays[s] = m.Exp(totals[t] - totals[s]);
      out.push_back(m.Dot(decays, {&terms[first], t + 1}, m(m.Exp(totals[t]) * state)));
    }
    state = out.back();
  }
  return out;
}

void LinearRecurrence(const Call& call) {
  const Machine& m = call.machine;
  const size_t last = call.result.shape.size() - 1;
  call.result.SetLines(last, [&](const Sizes& at) {
    const Numbers terms = call[0].Line(last, at);
    const Numbers logs = call[1].Line(last, at);
    const double state = call.operands.size() > 2 ? call[2][at] : 0;
    if (InOrder(m)) return ScanInOrder(m, terms, logs, state);
    return m.style.order == Order::kPairwise ? ScanByDoubling(m, terms, logs, state)
                                             : ScanInChunks(m, terms, logs, state);
  });
}

Matrix Transposed(const Matrix& rows) {
  Matrix columns(rows[0].size(), Numbers(rows.size()));
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j < columns.size(); ++j) columns[j][i] = rows[i][j];
  }
  return columns;
}

// The dot product of each row of `a` with each of `b`.
Matrix Meet(const Machine& m, const Matrix& a, const Matrix& b) {
  Matrix product(a.size(), Numbers(b.size()));
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) product[i][j] = m.Dot(a[i], b[j]);
  }
  return product;
}

Matrix Scaled(const Machine& m, Matrix rows, const std::function<double(size_t, size_t)>& factor) {
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j < rows[i].size(); ++j) rows[i][j] = m(rows[i][j] * factor(i, j));
  }
  return rows;
}

Matrix Added(const Machine& m, Matrix a, const Matrix& b, double sign = 1) {
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < a[i].size(); ++j) a[i][j] = m(a[i][j] + sign * b[i][j]);
  }
  return a;
}

// Of the identity plus the part of `lower` that lies below its diagonal.
Matrix Inverse(const Machine& m, const Matrix& lower) {
  Matrix inverse(lower.size(), Numbers(lower.size()));
  for (size_t i = 0; i < lower.size(); ++i) {
    inverse[i][i] = 1;
    for (size_t j = 0; j < i; ++j) {
      Numbers terms;
      for (size_t k = j; k < i; ++k) terms.push_back(m(lower[i][k] * inverse[k][j]));
      inverse[i][j] = -m.Sum(terms);
    }
  }
  return inverse;
}

struct Chunk {
  Matrix values, keys, queries;
  Numbers totals, rates;
};

// As flash-linear-attention, by the WY form. `columns` is the state, transposed.
Matrix DeltaChunk(const Machine& m, const Chunk& c, Matrix& columns) {
  const size_t last = c.totals.size() - 1;
  const auto rate = [&](size_t t, size_t) { return c.rates[t]; };
  const auto from_start = [&](size_t t, size_t) { return m.Exp(c.totals[t]); };
  const auto between = [&](size_t t, size_t s) {
    return s > t ? 0 : m.Exp(c.totals[t] - c.totals[s]);
  };
  const Matrix rated_keys = Scaled(m, c.keys, rate);
  const Matrix solver = Inverse(m, Scaled(m, Meet(m, rated_keys, c.keys), between));
  const Matrix w = Meet(m, solver, Transposed(Scaled(m, rated_keys, from_start)));
  const Matrix u = Meet(m, solver, Transposed(Scaled(m, c.values, rate)));
  const Matrix updates = Added(m, u, Meet(m, w, columns), -1);
  Matrix out = Added(m, Scaled(m, Meet(m, c.queries, columns), from_start),
                     Meet(m, Scaled(m, Meet(m, c.queries, c.keys), between), Transposed(updates)));
  const Matrix left = Scaled(m, updates, [&](size_t t, size_t) { return between(last, t); });
  columns = Added(m, Scaled(m, columns, [&](size_t, size_t) { return from_start(last, 0); }),
                  Meet(m, Transposed(left), Transposed(c.keys)));
  return out;
}

Matrix DeltaStep(const Machine& m, const Chunk& c, Matrix& columns) {
  Matrix out(1);
  for (size_t j = 0; j < columns.size(); ++j) {
    Numbers& column = columns[j];
    for (double& element : column) element = m(element * m.Exp(c.totals[0]));
    const double update = m(c.rates[0] * m(c.values[0][j] - m.Dot(c.keys[0], column)));
    for (size_t i = 0; i < column.size(); ++i) column[i] = m(column[i] + m(c.keys[0][i] * update));
    out[0].push_back(m.Dot(c.queries[0], column));
  }
  return out;
}

void DeltaRule(const Call& call) {
  const Machine& m = call.machine;
  const auto steps = static_cast<size_t>(call[0].shape.end()[-2]);
  const auto depth = static_cast<size_t>(call[1].shape.back());
  const size_t chunk = InOrder(m) ? 1 : m.style.order == Order::kLanes ? 16 : 64;
  const auto rows = [&](size_t operand, size_t first, size_t count) {
    const int64_t length = call[operand].shape.back();
    Matrix part;
    for (size_t row = first; row < first + count; ++row) {
      const double* start = &call[operand].values[row * length];
      part.emplace_back(start, start + length);
    }
    return part;
  };
  auto out = call.result.values.begin();
  const auto store = [&](const Matrix& part) {
    for (const Numbers& row : part) out = std::ranges::copy(row, out).out;
  };
  for (size_t head = 0; out != call.result.values.end(); ++head) {
    Matrix columns = call.operands.size() > 5 ? Transposed(rows(5, head * depth, depth))
                                              : Matrix(call[0].shape.back(), Numbers(depth));
    for (size_t t = 0; t < steps; t += chunk) {
      const size_t first = head * steps + t;
      const size_t count = std::min(chunk, steps - t);
      const Chunk part = {rows(0, first, count), rows(1, first, count), rows(2, first, count),
                          Totals(m, call[3].values, first, count),
                          Transposed(rows(4, first, count))[0]};
      store((chunk == 1 ? DeltaStep : DeltaChunk)(m, part, columns));
    }
    store(Transposed(columns));
  }
}

}  // namespace

Kernels RecurrenceKernels() {
  return {{"linear_recurrence", LinearRecurrence}, {"delta_rule", DeltaRule}};
}

}  // namespace opcert::emulation
