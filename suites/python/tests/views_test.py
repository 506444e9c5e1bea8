"""Kernels that accept strided tensors, shared memory or far offsets."""

import shlex
import subprocess

import numpy as np
import pytest
import torch

import opcert

ROWS = {"x": "T[m, n]", "y": "T[m, n]"}
ALL = "strides,far_strides,aliasing"


def check(kernel, accepts, reference=torch.add, inputs=ROWS, **keywords):
    keywords = {"cases": 40, "types": {"T": ["f32", "bf16"]}, **keywords}
    return opcert.check(kernel, reference, inputs, declare={"accepts": accepts}, **keywords)


def needs(report):
    return [need for failure in report.failures for need in failure.needs]


def layouts_seen(accepts):
    seen = set()

    def kernel(x, y):
        facts = {
            "offset": x.storage_offset() > 0,
            "gaps": not x.is_contiguous(),
            "stepped": x.stride(1) > 1,
            "expanded": 0 in x.stride(),
            "far": (len(x) - 1) * x.stride(0) >= 1 << 31,
            "same": x.data_ptr() == y.data_ptr(),
            "shared": x.untyped_storage().data_ptr() == y.untyped_storage().data_ptr(),
        }
        seen.update(name for name, holds in facts.items() if holds)
        return x + y

    report = check(kernel, accepts, isolate=False, cases=160)
    assert report.conforms, report
    assert report.summary.unsupported == 0
    return seen


def test_a_kernel_gets_what_it_accepts_and_no_more():
    outer = {"offset", "gaps", "expanded", "shared"}
    assert layouts_seen("") == set()
    assert layouts_seen("outer_strides") == outer
    assert layouts_seen("aliasing") == {"same", "shared"}
    assert layouts_seen(ALL) == outer | {"stepped", "far", "same"}


def test_right_kernels_pass_with_gradients_in_place_and_in_numpy():
    report = check(torch.mul, ALL, torch.mul, backward=True)
    assert report.conforms, report
    report = check(lambda x, y: x.add_(y), ALL, lambda x, y: x.add_(y))
    assert report.conforms, report
    report = check(np.add, ALL, arrays="numpy", types={"T": ["f32"]})
    assert report.conforms, report


def takes_rows_for_dense(x, y):
    rows = x.as_strided(x.shape, (x.shape[1], 1)) if x.stride(0) > x.shape[1] else x
    return rows + y


def ignores_the_offset(x, y):
    return x.as_strided(x.shape, x.stride(), 0) + y


def clears_a_gap(x, y):
    if len(x) > 1 and x.stride(0) > x.shape[1]:
        x.as_strided([x.shape[1] + 1], [1])[-1] = 0
    return x + y


def wraps_offsets(x, y):
    rows = (torch.arange(len(x)) * x.stride(0) % (1 << 32)).tolist()
    return torch.stack([x.as_strided(x.shape[1:], [1], row) for row in rows]) + y


def uses_an_input_as_scratch(x, y):
    kept = x.clone()
    result = x.neg_().neg() + y
    x.copy_(kept)
    return result


@pytest.mark.parametrize(
    ("kernel", "accepts", "view", "words"),
    [
        (takes_rows_for_dense, "outer_strides", "view_x=padded", "elements are wrong"),
        (ignores_the_offset, "outer_strides", "view_x=offset", "elements are wrong"),
        (clears_a_gap, "outer_strides", "view_x=padded", "wrote into a gap of x"),
        (wraps_offsets, "far_strides", "view_x=far32", "elements are wrong"),
        (uses_an_input_as_scratch, "aliasing", "view_y=x", "elements are wrong"),
    ],
)
def test_a_failure_names_its_view_and_its_script_replays_it(kernel, accepts, view, words):
    report = check(kernel, accepts, types={"T": ["f32"]})
    assert view in needs(report), report
    script = shlex.split(report.failures[0].replay)
    result = subprocess.run(script, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "")
    assert words in result.stdout


def refuses_views(x, y):
    assert x.is_contiguous() and y.is_contiguous()
    return x + y


@pytest.mark.parametrize(
    ("kernel", "declare", "noted"),
    [
        (takes_rows_for_dense, {}, True),
        (takes_rows_for_dense, {"accepts": ""}, False),
        (refuses_views, {}, False),
        (torch.add, {}, False),
    ],
)
def test_undeclared_views_give_at_most_a_note(kernel, declare, noted):
    report = opcert.check(kernel, torch.add, ROWS, cases=20, declare=declare)
    assert report.conforms, report
    assert report.summary.checks == 20
    assert any("view_x=sliced" in note for note in report.notes) == noted, report


def test_a_kernel_may_refuse_some_of_what_it_accepts():
    def kernel(x, y):
        if 0 in x.stride():
            raise opcert.UnsupportedError("x is expanded")
        return x + y

    report = check(kernel, "strides", cases=100)
    assert report.conforms, report
    assert report.summary.unsupported > 0


def test_an_input_may_be_named_like_a_view_key():
    report = check(torch.add, ALL, inputs={"dirs": "T[m, n]", "view_dirs": "T[m, n]"})
    assert report.conforms, report


def test_an_example_keeps_its_order_of_axes():
    def kernel(x):
        assert x.is_contiguous(memory_format=torch.channels_last)
        return -x

    example = torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last)
    report = opcert.check(kernel, torch.neg, (example,), cases=10)
    assert report.conforms, report
