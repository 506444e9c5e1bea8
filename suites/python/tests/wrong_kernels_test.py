"""Each kind of fault that allclose on one shape lets through is caught, and named."""

import ctypes
import os
import signal
import time

import pytest
import torch
from torch import nn
from torch.nn import functional as fn

import opcert

F32 = {"x": "f32[m, n]"}


def scaled(x):
    return x * 1e-4


def double(x):
    return x * 2


def writes_past_the_end(x):
    y = torch.empty_like(x).copy_(x * 2)
    ctypes.memset(y.data_ptr() + y.nbytes, 0, 4)
    return y


def reads_past_the_end(x):
    return x * 2 + 0 * ctypes.c_float.from_address(x.data_ptr() + x.nbytes).value


def leaves_the_tail(x):
    y = torch.empty_like(x)
    whole = x.numel() // 8 * 8
    y.view(-1)[:whole] = x.view(-1)[:whole] * 2
    return y


def cached_by(key):
    cache = {}
    return lambda x: cache.setdefault(key(x), x * 2)


def sums_in_bf16(x):
    total = torch.zeros(len(x), dtype=x.dtype)
    for part in x.split(8, 1):
        total += part.sum(1)
    return total


def crashes(x):
    if x.shape[1] > 5:
        os.kill(os.getpid(), signal.SIGSEGV)
    return x * 2


FAULTS = {
    "zeros for tiny outputs": (torch.zeros_like, scaled, F32, "mismatch", ""),
    "one shape": (
        lambda x: x.sum(1) / 64,
        lambda x: x.mean(1),
        (torch.ones(4, 64),),
        "mismatch",
        "",
    ),
    "positive inputs only": (lambda x: x + 0, torch.relu, F32, "mismatch", ""),
    "unwritten tail": (leaves_the_tail, double, F32, "mismatch", ""),
    "read past the end": (reads_past_the_end, double, F32, "memory", "past the end of x"),
    "write past the end": (writes_past_the_end, double, F32, "memory", "wrote past the end of a"),
    "changed input": (lambda x: x.mul_(2), double, F32, "memory", "changed its input x"),
    "cached by shape": (cached_by(lambda x: x.shape), double, F32, "mismatch", ""),
    "cached by address": (
        cached_by(lambda x: (x.shape, x.data_ptr())),
        double,
        F32,
        "mismatch",
        "",
    ),
    "16-bit sums": (sums_in_bf16, lambda x: x.sum(1), {"x": "bf16[m, n]"}, "mismatch", ""),
    "swallowed NaN": (lambda x: torch.where(x > 0, x, 0), torch.relu, F32, "mismatch", "nan"),
    "crash": (crashes, double, F32, "crash", "signal 11"),
    "another type": (lambda x: (x * 2).half(), double, F32, "error", "y is float16"),
    "another shape": (lambda x: (x * 2).flatten(), double, F32, "error", "y has the shape"),
    "too few results": (double, lambda x: (x * 2, x + 1), F32, "error", "returns 1 tensor(s)"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_caught(name):
    kernel, reference, inputs, kind, words = FAULTS[name]
    report = opcert.check(kernel, reference, inputs)
    assert not report.conforms
    assert not report
    found = [(failure.kind, failure.message) for failure in report.failures]
    assert any(kind == of and words in message for of, message in found), report


def test_a_hang_costs_one_case():
    def kernel(x):
        while x.shape[1] == 7:
            time.sleep(1)
        return x * 2

    report = opcert.check(
        kernel, double, {"x": "f32[3, n]"}, sizes={"n": [7, 8]}, cases=8, timeout=0.3
    )
    assert [failure.kind for failure in report.failures] == ["timeout"]
    assert report.summary.passed > 0


class Norm(nn.Module):
    def __init__(self, use_gamma):
        super().__init__()
        self.gamma = nn.Parameter(torch.ones(16))
        self.use_gamma = use_gamma

    def forward(self, x):
        return fn.rms_norm(x, [16], self.gamma if self.use_gamma else None, 1e-6)


@pytest.mark.parametrize("isolate", [True, False])
def test_parameters_get_values_and_keep_their_own(isolate):
    reference = Norm(True)
    kernels = {
        Norm(False): False,
        Norm(True): True,
        (lambda x: fn.rms_norm(x, [16], reference.gamma, 1e-6)): True,
        (lambda x, gamma: fn.rms_norm(x, [16], gamma, 1e-6)): True,
    }
    for kernel, right in kernels.items():
        report = opcert.check(kernel, reference, {"x": "T[m, n]"}, cases=30, isolate=isolate)
        assert report.conforms == right, report
    assert reference.gamma.dtype == torch.float32
    assert reference.gamma.eq(1).all()


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x, factor):
        context.save_for_backward(x)
        context.factor = factor
        return x * x

    @staticmethod
    def backward(context, gradient):
        return gradient * context.saved_tensors[0] * context.factor, None


def test_a_wrong_gradient_is_caught_only_with_backward():
    def check(factor, backward):
        return opcert.check(lambda x: Square.apply(x, factor), torch.square, F32, backward=backward)

    assert check(2, True).conforms
    assert check(2.001, False).conforms
    assert check(2.001, True).failures[0].message.startswith("grad_x[")


def test_a_rounding_choice_is_named_and_can_be_declared():
    def kernel(x, w):
        return x.bfloat16().float() @ w.bfloat16().float()

    inputs = {"x": "f32[m, k]", "w": "f32[k, n]"}
    report = opcert.check(kernel, torch.matmul, inputs, cases=60)
    assert "operands=bf16" in report.failures[0].precision.finding
    assert opcert.check(
        kernel, torch.matmul, inputs, cases=60, declare={"operands": "bf16"}
    ).conforms
