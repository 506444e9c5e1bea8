"""Kernels that take and return PyTorch's 8-bit floats."""

import pytest
import torch

import opcert

ROWS = {"x": "T[m, n]"}
TOP = 448


def quantize(x):
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-4) / TOP
    return (x.float() / scale).clamp(-TOP, TOP).to(torch.float8_e4m3fn), scale


def dequantize(x, scale):
    return (x.float() * scale).bfloat16()


def test_a_right_quantizer_passes():
    def by_reciprocal(x):
        scale = quantize(x)[1]
        return (x.float() * (1 / scale)).clamp(-TOP, TOP).to(torch.float8_e4m3fn), scale

    assert opcert.check(by_reciprocal, quantize, ROWS, isolate=False, cases=60).conforms


def test_a_store_that_truncates_fails():
    def truncating(x):
        scale = quantize(x)[1]
        steps = (x.float() / scale).view(torch.int32) & -(1 << 20)
        return steps.view(torch.float32).to(torch.float8_e4m3fn), scale

    assert not opcert.check(truncating, quantize, ROWS, isolate=False, cases=4).conforms


def test_inputs_of_each_type():
    inputs = {"x": "Q[m, n]", "scale": "f32[m, 1] scale"}
    options = {"types": {"Q": ["e4m3fn", torch.float8_e5m2fnuz]}, "isolate": False, "cases": 16}

    def mistakes_the_bias(x, scale):
        return dequantize(x.view(torch.float8_e4m3fn), scale)

    assert opcert.check(dequantize, dequantize, inputs, **options).conforms
    assert not opcert.check(mistakes_the_bias, dequantize, inputs, **options).conforms


def test_the_declared_overflow_is_held_to():
    def cast(x):
        return x.to(torch.float8_e4m3fn)

    x = torch.tensor([1.0, -3.3, 100.0, 1000.0])
    saturated = cast(x.clamp(-TOP, TOP))
    opcert.assert_conforms(saturated, cast, x)
    opcert.assert_conforms(saturated, cast, x, declare={"overflow": "saturate"})
    with pytest.raises(AssertionError, match="got 448, allowed exactly nan"):
        opcert.assert_conforms(saturated, cast, x, declare={"overflow": "nan"})
