"""A declared constraint chooses the cases of a check."""

import pytest
import torch

import opcert

PRODUCT = {"x": "f32[rows, inner]", "w": "f32[inner, columns]"}


def in_blocks(x, w):
    assert x.shape[1] % 24 == 0
    return x @ w


def test_a_kernel_gets_only_the_cases_that_it_declares():
    declare = {"where": "inner % 24 == 0"}
    report = opcert.check(in_blocks, torch.matmul, PRODUCT, declare=declare, cases=40)
    assert report.conforms, report
    assert report.summary["passed"] >= 36


def test_a_constraint_must_name_the_sizes_of_the_signature():
    with pytest.raises(opcert.InputError, match="says nothing of"):
        opcert.check(in_blocks, torch.matmul, PRODUCT, declare={"where": "k % 24 == 0"})
