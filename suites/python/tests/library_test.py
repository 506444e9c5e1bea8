"""The ops of the library serve as references by name."""

import pytest
import torch
from torch.nn import functional

import opcert

CASES = {
    "gelu": (functional.gelu, [(5, 33)]),
    "add": (torch.add, [(5, 33), (33,)]),
    "logsumexp": (lambda x: x.logsumexp(-1, keepdim=True), [(5, 33)]),
    "swiglu": (lambda x: functional.silu(x[..., :16]) * x[..., 16:], [(5, 32)]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_right_output_conforms_and_a_scaled_one_does_not(name):
    function, shapes = CASES[name]
    torch.manual_seed(0)
    inputs = [torch.randn(shape) for shape in shapes]
    right = function(*(tensor.double() for tensor in inputs)).float()
    opcert.assert_conforms(right, name, *inputs)
    with pytest.raises(AssertionError):
        opcert.assert_conforms(right * 1.001, name, *inputs)


def test_a_sweep_tells_the_two_forms_of_gelu_apart():
    def tanh_form(x):
        return functional.gelu(x, approximate="tanh")

    signature = {"x": "f32[m, n]"}
    assert opcert.check(functional.gelu, "gelu", signature, cases=40).conforms
    assert not opcert.check(tanh_form, "gelu", signature, cases=40).conforms
