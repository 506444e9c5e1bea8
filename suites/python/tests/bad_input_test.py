"""What cannot be checked raises an error that names the cause."""

import re

import pytest
import torch

import opcert

X = {"x": "T[m, n]"}


@pytest.mark.parametrize(
    ("inputs", "keywords", "words"),
    [
        ({"x": "T[m, n"}, {}, """x is "T[m, n": expected ',' or ']'"""),
        ({"x": "f33[n]"}, {}, "no type 'f33'"),
        ({"x": "T[n] postive"}, {}, "positive"),
        ({"x": 3}, {}, "needs a tensor"),
        ({"x": torch.ones(2)}, {}, "x is a tensor"),
        ("T[n]", {}, "a dictionary of patterns, or a tuple of examples"),
        ((torch.ones(0),), {}, "is empty"),
        ((torch.ones(2, dtype=torch.complex64),), {}, "complex64"),
        (X, {"sizes": {"k": [1]}}, "no input has the size k; they have m, n"),
        (X, {"sizes": {"n": []}}, "a list or a range"),
        (X, {"sizes": {"n": range(4)}}, "at least 1"),
        (X, {"types": {"U": ["f32"]}}, "no input has the type variable U"),
        (X, {"types": {"T": []}}, "T needs a type"),
        (X, {"declare": {"operand": "tf32"}}, "operands"),
        (X, {"declare": {"operands": "tf33"}}, "tf33"),
        (X, {"cases": 0}, "cases must be a whole number from 1"),
        (X, {"seed": -1}, "seed must be"),
        (X, {"device": "gpu"}, "cpu or cuda"),
        (X, {"arrays": "tf"}, "arrays is one of"),
    ],
)
def test_a_bad_argument_is_named(inputs, keywords, words):
    with pytest.raises(opcert.InputError, match=re.escape(words)):
        opcert.check(torch.neg, torch.neg, inputs, **keywords)


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        (lambda x: torch.special.bessel_j0(x), "bessel_j0"),
        (lambda x: x[x > 0], "would depend on the data"),
        (lambda x: x if x.sum() > 0 else -x, "would depend on the data"),
        (lambda x: torch.nn.functional.dropout(x), "it is random"),
        (lambda x: torch.from_numpy(x.numpy()), "Tensor.numpy"),
    ],
)
def test_an_op_that_cannot_be_traced_is_named_with_its_line(reference, words):
    with pytest.raises(opcert.TraceError, match=words) as raised:
        opcert.check(torch.neg, reference, X)
    assert f"{__file__}:{reference.__code__.co_firstlineno}:" in str(raised.value)


def test_a_reference_that_raises_keeps_its_message():
    with pytest.raises(opcert.InputError, match=r"(?s)ZeroDivisionError.*with x \["):
        opcert.check(torch.neg, lambda x: 1 // 0, X)


def test_a_misspelt_built_in_op_gets_a_hint():
    with pytest.raises(opcert.InputError, match="did you mean 'softmax'"):
        opcert.check(torch.neg, "sofmax", X)


def test_any_name_serves_for_an_input():
    inputs = {"type": "T[n]", "Größe 1": "T[n]", "y": "T[n]"}
    assert opcert.check(torch.addcmul, torch.addcmul, inputs, types={"T": torch.float32}).conforms
