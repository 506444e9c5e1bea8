"""Liger's Triton kernels, forward and backward, checked with opcert.check alone.

    pip install liger-kernel
    pytest liger_test.py --opcert-cases 10

Without a CUDA device they run in Triton's interpreter, so give this file a process of its own.
Each reference is the model code that the kernel replaces, so its casts say where it may round.
"""

import os

import pytest
import torch
from torch.nn import functional

import opcert

if not torch.cuda.device_count():
    os.environ["TRITON_INTERPRET"] = "1"
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
if INTERPRETED:
    import triton.language as tl
    from triton.language.extra import libdevice

    # The interpreter lacks CUDA's library of functions.
    libdevice.rsqrt = lambda x: tl.rsqrt(x)
    libdevice.tanh = lambda x: 2 * tl.sigmoid(2 * x) - 1

from liger_kernel.ops.swiglu import LigerFusedGateUpSiLUMulFunction  # noqa: E402
from liger_kernel.transformers import functional as liger  # noqa: E402

# The interpreter has no arithmetic in bf16, and its maximum raises an error on NaN.
DEVICE = "cpu" if INTERPRETED else "cuda"
TYPES = ["f32", "f16"] if INTERPRETED else ["f32", "f16", "bf16"]
DECLARED = {"nonfinite": "unspecified"} if INTERPRETED else {}

EPS = 1e-6
ROWS = {"x": "T[m, n]"}
GATED = {"gate": "T[m, n]", "up": "T[m, n]"}
# A row is one block, which Liger limits.
ONE_BLOCK = {"n": range(1, 65537)}


def check(kernel, reference, inputs, types=TYPES, declare=(), **options):
    def on_copies(*arguments):
        # To save memory, Liger overwrites its inputs and the gradients that it is given.
        results = kernel(*(argument.clone() for argument in arguments))
        for result in results if isinstance(results, tuple) else [results]:
            result.register_hook(torch.clone)
        return results

    options |= {"types": {"T": types}, "device": DEVICE, "declare": DECLARED | dict(declare)}
    report = opcert.check(on_copies, reference, inputs, backward=True, **options)
    assert report.conforms, report


def llama_norm(x, gamma):
    h = x.float()
    return gamma * (h * torch.rsqrt(h.square().mean(-1, keepdim=True) + EPS)).to(x.dtype)


def test_rms_norm():
    def kernel(x, gamma):
        return liger.liger_rms_norm(x, gamma, EPS)

    check(kernel, llama_norm, ROWS | {"gamma": "T[n] gain"}, sizes=ONE_BLOCK)


def test_add_rms_norm():
    def kernel(x, residual, gamma):
        return liger.liger_fused_add_rms_norm(x, residual, gamma, EPS)

    def reference(x, residual, gamma):
        total = x + residual
        return llama_norm(total, gamma), total

    check(kernel, reference, ROWS | {"residual": "T[m, n]", "gamma": "T[n] gain"}, sizes=ONE_BLOCK)


def test_layer_norm():
    def kernel(x, gamma, beta):
        return liger.liger_layer_norm(x, gamma, beta, EPS)

    def reference(x, gamma, beta):
        return functional.layer_norm(x, gamma.shape, gamma, beta, EPS)

    check(kernel, reference, ROWS | {"gamma": "T[n] gain", "beta": "T[n] bias"}, sizes=ONE_BLOCK)


@pytest.mark.skipif(INTERPRETED, reason="the interpreter cannot cast a float argument")
def test_swiglu():
    check(liger.liger_swiglu, lambda gate, up: functional.silu(gate) * up, GATED, sizes=ONE_BLOCK)


def test_swiglu_of_one_tensor():
    def reference(x):
        gate, up = x.chunk(2, -1)
        return functional.silu(gate) * up

    check(LigerFusedGateUpSiLUMulFunction.apply, reference, {"x": "T[m, 2*n]"}, sizes=ONE_BLOCK)


def test_geglu():
    def reference(gate, up):
        return functional.gelu(gate, approximate="tanh") * up

    check(liger.liger_geglu, reference, GATED, sizes=ONE_BLOCK)


@pytest.mark.parametrize("kind", TYPES)
def test_softmax(kind):
    # Its backward kernel multiplies and adds in the tensors' type.
    declare = {"accumulator": kind}
    check(liger.liger_softmax, lambda x: x.softmax(-1), ROWS, [kind], declare, sizes=ONE_BLOCK)


def test_rope():
    def tables(cos, sin):
        """Both halves of a head share their angles, which have no gradient."""
        return (torch.cat([table, table], -1).detach() for table in (cos, sin))

    def kernel(q, k, cos, sin):
        return liger.liger_rope(q, k, *tables(cos, sin))

    def reference(q, k, cos, sin):
        cos, sin = tables(cos, sin)
        halves = [x.chunk(2, -1) for x in (q, k)]
        turned = [torch.cat([-second, first], -1) for first, second in halves]
        return q * cos + turned[0] * sin, k * cos + turned[1] * sin

    inputs = {
        "q": "T[batch, heads, tokens, 2*pairs]",
        "k": "T[batch, kv_heads, tokens, 2*pairs]",
        "cos": "T[tokens, pairs] range(-1, 1)",
        "sin": "T[tokens, pairs] range(-1, 1)",
    }
    sizes = {"heads": range(1, 65), "kv_heads": range(1, 65), "pairs": range(1, 129)}
    check(kernel, reference, inputs, sizes=sizes)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(("reduction", "label_smoothing"), [("mean", 0.0), ("none", 0.1)])
def test_cross_entropy(reduction, label_smoothing, kind):
    options = {"reduction": reduction, "label_smoothing": label_smoothing}

    def kernel(logits, target):
        return liger.liger_cross_entropy(logits, target, **options)

    def reference(logits, target):
        return functional.cross_entropy(logits.float(), target, **options).to(logits.dtype)

    # The forward kernel leaves the gradient in the logits, and the backward one scales it.
    declare = {} if kind == "f32" else {"intermediates": kind}
    check(kernel, reference, {"logits": "T[m, n]", "target": "s64[m] index(n)"}, [kind], declare)
