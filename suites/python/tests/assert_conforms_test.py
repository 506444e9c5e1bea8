import re
import shlex
import subprocess

import numpy as np
import pytest
import torch
from torch.nn import functional as fn

import opcert


def bias_gelu(x, bias):
    return fn.gelu(x + bias)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_the_tanh_form_is_told_from_gelu(dtype):
    x, bias = torch.randn(300, 257).to(dtype), torch.randn(257).to(dtype)
    opcert.assert_conforms(bias_gelu(x, bias), bias_gelu, x, bias)
    with pytest.raises(AssertionError) as raised:
        opcert.assert_conforms(fn.gelu(x + bias, approximate="tanh"), bias_gelu, x, bias)
    command = shlex.split(re.search("replay +(.*)", str(raised.value))[1])
    judged = subprocess.run(command, capture_output=True, text=True)
    assert judged.returncode == 1
    assert "expected" in judged.stdout


def test_one_wrong_element_of_many_is_found():
    x = torch.randn(700, 300).T
    y = x.softmax(-1)
    y[299, 3] *= 1.001
    with pytest.raises(AssertionError, match=r"y\[299,3\].*1 of 210000 wrong"):
        opcert.assert_conforms(y, lambda x: x.softmax(-1), x)


def test_a_comparison_that_proves_nothing_does_not_pass():
    x = torch.randn(8, 4096)
    with pytest.raises(AssertionError, match="inconclusive"):
        opcert.assert_conforms(x.sum(1), lambda x: x.sum(1), x, declare={"accumulator": "bf16"})


def test_scalars_modules_and_numpy_results():
    x, layer = torch.randn(5, 8), torch.nn.Linear(8, 3)
    opcert.assert_conforms(layer(x), layer, x)
    opcert.assert_conforms(x.numpy().sum() * 2, lambda x, k: x.sum() * k, x.numpy(), 2)
    opcert.assert_conforms((x.argmax(1), x > 0), lambda x: (x.argmax(1), x > 0), x)
    with pytest.raises(AssertionError, match="wrong"):
        opcert.assert_conforms(x @ layer.weight.T, layer, x)


def test_the_reference_leaves_the_inputs_alone():
    x = torch.randn(9)
    before = x.clone()
    opcert.assert_conforms(x.relu(), torch.relu_, x)
    assert x.equal(before)


@pytest.mark.parametrize(
    ("actual", "words"),
    [
        (torch.ones(3, 1), "has the shape"),
        (torch.ones(3).half(), "is float16"),
        ((torch.ones(3), torch.ones(3)), "got 2 tensor"),
        (None, "got 0 tensor"),
        (torch.tensor([1, float("nan"), 1]), "nan"),
    ],
)
def test_a_result_of_another_kind_fails(actual, words):
    with pytest.raises(AssertionError, match=words):
        opcert.assert_conforms(actual, torch.abs, torch.ones(3))


def test_f64_inputs_are_never_rounded_silently():
    x = np.array([0.1])
    with pytest.raises(opcert.InputError, match="float64 values that float32 cannot hold"):
        opcert.assert_conforms(x * 2, lambda x: x * 2, x)


def test_f16_attention_over_many_keys_is_conclusive():
    def attend(q, k, v, size=64):
        return torch.softmax(q @ k.mT / size**0.5, -1) @ v

    inputs = [torch.randn(1, rows, 64).half() for rows in (16, 2048, 2048)]
    opcert.assert_conforms(attend(*inputs), attend, *inputs)
    with pytest.raises(AssertionError, match="precision"):
        opcert.assert_conforms(attend(*inputs, 68), attend, *inputs)
