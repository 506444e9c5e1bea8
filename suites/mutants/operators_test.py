import pytest

from .operators import OPERATORS, mutants_of


def changed(operator, line):
    return [line[:start] + new + line[end:] for start, end, new in OPERATORS[operator](line)]


@pytest.mark.parametrize(
    ("operator", "line", "expected"),
    [
        ("arithmetic", "a + b * c", ["a - b * c", "a + b + c"]),
        ("arithmetic", "sum += x >> k", ["sum += x << k", "sum = x >> k"]),
        ("arithmetic", "at = row *", ["at = row +"]),
        ("arithmetic", "hn::Add(a, b)", ["hn::Sub(a, b)"]),
        ("arithmetic", "const float* x = &y[-i], *z = p->q++;", []),
        ("comparison", "i < n && j >= m", ["i <= n && j >= m", "i < n && j > m"]),
        ("comparison", "static_cast<int>(a << b)", []),
        ("logic", "!a || b != c", ["!a && b != c", "a || b != c"]),
        ("constant", "x[4] - 1", ["x[5] - 1", "x[4] - 0"]),
        ("constant", "a & 0x00FFu", ["a & 0x00FEu"]),
        ("constant", "0.0F + 1.5e-3f", ["1.0F + 1.5e-3f", "0.0F + 0.003f"]),
        ("constant", "float4 q4_0 = y.s0123;", []),
        (
            "min_max",
            "std::min(fmax(a, b), most)",
            ["std::max(fmax(a, b), most)", "std::min(fmin(a, b), most)"],
        ),
        ("clamp", "x[min(f(i, j), n - k)]", ["x[(f(i, j))]", "x[(n - k)]"]),
        ("clamp", "a = std::clamp<int>(i, low, high);", ["a = (i);"]),
        ("clamp", "a = min(first,", []),
        (
            "axis",
            "p.x * stride_y + x + width",
            [
                "p.y * stride_y + x + width",
                "p.x * stride_x + x + width",
                "p.x * stride_y + x + height",
            ],
        ),
        ("statement", "  y[i] += x[i];", ["  ;"]),
        ("statement", "  if (i >= n) return;", ["  ;"]),
        ("statement", "  Store(y, at);  \\", ["  ;  \\"]),
        ("statement", "  const int at = f(i);", []),
        ("statement", "  float Sum(int n);", []),
        ("statement", "  return Sum(n);", []),
        ("statement", "      g(a, b));", []),
        ("statement", "  barrier();", []),
        ("barrier", "  barrier(CLK_LOCAL_MEM_FENCE);", ["  ;"]),
        ("barrier", "  Store(y, at);", []),
    ],
)
def test_each_operator_makes_these_changes(operator, line, expected):
    assert sorted(changed(operator, line)) == sorted(expected)


def test_only_computation_is_mutated():
    text = """// a + b
#if A > 2
layout(binding = 3) in;
static_assert(a < 4, "x; a + b");
throw Error("n < 0: " +
            Text(5));
f(/*a + 1*/ "a - b", c * d) +  // 6
#define TWICE(x) x + x
"""
    assert [(m.line, m.diff()) for m in mutants_of("f.cc", text) if m.line != 7] == [
        (8, "#define TWICE(x) x [-+-]{+-+} x")
    ]
    assert [m.edit[2] for m in mutants_of("f.cc", text) if m.line == 7] == ["-", "+"]


def test_a_mutant_changes_its_own_line_alone():
    text = "a + b\nc\na + b\n"
    assert [m.apply(text) for m in mutants_of("f.cc", text)] == [
        "a - b\nc\na + b\n",
        "a + b\nc\na - b\n",
    ]


def test_names_differ_and_outlast_changes_to_other_lines():
    names = [m.name for m in mutants_of("f.cc", "a + b + c\na + b + c\n")]
    assert len(set(names)) == 4
    assert [m.name for m in mutants_of("f.cc", "new\n  a + b + c\nnew\na + b + c\n")] == names
