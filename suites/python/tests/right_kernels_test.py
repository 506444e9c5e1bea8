"""Kernels that are right, however they differ from their references, raise no alarm."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as fn

import opcert

ROWS = {"x": "T[m, n]"}
WITH_VECTOR = {"x": "T[m, n]", "w": "T[n]"}
PRODUCT = {"x": "T[m, k]", "w": "T[k, n]"}
HEADS = {"q": "T[1, 2, m, 32]", "k": "T[1, 2, n, 32]", "v": "T[1, 2, n, 32]"}


def in_f32(kernel):
    """As a fused kernel: it rounds only its result."""
    return lambda *inputs: kernel(*(x.float() for x in inputs)).to(inputs[0].dtype)


def rms(x, w):
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * w


def layer_norm_as_scale_and_shift(x, w):
    variance, mean = torch.var_mean(x, -1, keepdim=True, correction=0)
    scale = 1 / torch.sqrt(variance + 1e-5)
    return (x * scale - mean * scale) * w


def attend(q, k, v):
    return torch.softmax(q @ k.mT / math.sqrt(32), -1) @ v


def gelu_through_sigmoid(x):
    return x * torch.sigmoid(2 * math.sqrt(2 / math.pi) * x * (1 + 0.044715 * x * x))


REWRITTEN = {
    "regrouped sum": (lambda x, w: x + w + 0.3 * x, lambda x, w: x + (w + 0.3 * x), WITH_VECTOR),
    "distributed": (
        lambda x, w: x * (1 + w) * 0.1,
        lambda x, w: 0.1 * x + x * (w * 0.1),
        WITH_VECTOR,
    ),
    "reciprocal": (lambda x: x / 3, lambda x: x * (1 / 3), ROWS),
    "folded scale": (lambda x, w: x @ w * 0.3, lambda x, w: (x * 0.3) @ w, PRODUCT),
    "summed weights": (lambda x, w: (x @ w).sum(1), lambda x, w: x @ w.sum(1), PRODUCT),
    "mean": (lambda x: x.mean(1), lambda x: (x * (1 / x.shape[1])).sum(1), ROWS),
    "silu": (fn.silu, lambda x: x / (1 + torch.exp2(x * -math.log2(math.e))), ROWS),
    "gelu": (fn.gelu, lambda x: 0.5 * x * (1 + torch.erf(x / math.sqrt(2))), ROWS),
    "tanh gelu": (lambda x: fn.gelu(x, approximate="tanh"), gelu_through_sigmoid, ROWS),
    "softplus": (fn.softplus, lambda x: x.relu() + torch.log1p(torch.exp(-x.abs())), ROWS),
    "softmax": (lambda x: x.softmax(1), lambda x: (x - x.logsumexp(1, True)).exp(), ROWS),
    "rms norm": (rms, lambda x, w: fn.rms_norm(x, w.shape, w, 1e-6), WITH_VECTOR),
    "layer norm": (
        lambda x, w: fn.layer_norm(x, w.shape, w),
        layer_norm_as_scale_and_shift,
        WITH_VECTOR,
    ),
    "fused attention": (attend, fn.scaled_dot_product_attention, HEADS),
    "plain attention": (fn.scaled_dot_product_attention, attend, HEADS),
    "unrounded constant": (
        lambda x: torch.where(x > 0, x, 0.1) - 0.1,
        lambda x: (x - 0.1) * (x > 0),
        ROWS,
    ),
}


@pytest.mark.parametrize("name", REWRITTEN)
def test_a_rewritten_formula_passes(name):
    reference, kernel, inputs = REWRITTEN[name]
    declare = {"nonfinite": "unspecified"} if name == "unrounded constant" else {}
    report = opcert.check(in_f32(kernel), reference, inputs, declare=declare)
    assert report.conforms, report
    assert report.summary.passed > 150


@pytest.mark.parametrize(
    ("reference", "inputs", "inferred"),
    [
        (lambda x, y: torch.log(x) * y, {"x": "T[n]", "y": "T[n]"}, "x: T[n] positive; y: T[n]"),
        (lambda p: torch.log(p) - torch.log1p(-p), {"p": "T[n]"}, "p: T[n] probability"),
        (fn.embedding, {"i": "s64[m]", "t": "T[v, n]"}, "i: s32[m] index(v)"),
        (fn.cross_entropy, {"x": "f32[m, v]", "t": "s64[m]"}, "t: s32[m] index(v)"),
        (lambda x: x.chunk(2, -1)[0] * x.chunk(2, -1)[1], (torch.ones(3, 8),), "multiple of 2"),
        (lambda x, w: torch.cat([w, w]) * x, (torch.ones(3, 16), torch.ones(8)), "2*w_axis0"),
        (lambda x: fn.max_pool1d(x, 5), (torch.ones(3, 4, 16),), "from 5"),
    ],
)
def test_inputs_get_what_their_use_needs(reference, inputs, inferred):
    report = opcert.check(reference, reference, inputs, cases=60)
    assert report.conforms, report
    assert inferred in report.notes[0]
    assert report.summary.passed > 45


def test_several_outputs_scalars_and_a_changed_input():
    def reference(x, total, count, factor, n, mode):
        total += x.sum(0) * factor
        return {"top": x.topk(1).indices, "scaled": x * count / n, "mode": None if mode else x}

    inputs = {"x": "f32[m, n]", "total": "f32[n]", "count": "int(1, 9)", "factor": "float"}
    inputs |= {"n": "n", "mode": "on"}
    assert opcert.check(reference, reference, inputs).conforms

    def forgets_the_total(x, total, *rest):
        return reference(x, total.clone(), *rest)

    (failure,) = opcert.check(forgets_the_total, reference, inputs).failures
    assert failure.message.startswith("total_after[")


@pytest.mark.parametrize(
    ("module", "shape"),
    [
        (nn.Sequential(nn.Linear(24, 40), nn.GELU(), nn.LayerNorm(40)), (3, 24)),
        (nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU()), (2, 3, 9, 9)),
        (nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)).eval(), (2, 3, 9, 9)),
        (nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True), (2, 5, 16)),
    ],
)
@pytest.mark.parametrize("backward", [False, True])
def test_a_module_passes_against_itself(module, shape, backward):
    report = opcert.check(module, module, (torch.ones(shape),), cases=30, backward=backward)
    assert report.conforms, report


def test_torch_compile_passes_and_every_case_is_compiled(tmp_path):
    log = tmp_path / "eager"

    def kernel(x, w):
        if not torch.compiler.is_compiling():
            log.touch()
        return rms(x, w)

    report = opcert.check(
        torch.compile(kernel), rms, WITH_VECTOR, types={"T": ["f32", "bf16"]}, timeout=1
    )
    assert report.conforms, report
    assert not log.exists()


def test_a_built_in_op_is_a_reference():
    report = opcert.check(torch.matmul, "matmul", {"x": "f32[m, k]", "w": "f32[k, n]"}, cases=40)
    assert report.conforms, report
    x = torch.randn(4, 9)
    opcert.assert_conforms(x.softmax(0), "softmax axis=0", x)
    with pytest.raises(AssertionError, match="36 wrong"):
        opcert.assert_conforms(x.softmax(1), "softmax axis=0", x)
