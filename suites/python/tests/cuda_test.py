"""Triton and CUDA kernels on a real device. Without one, these are skipped."""

import subprocess

import pytest
import torch
import triton
import triton.language as tl

import opcert

pytestmark = pytest.mark.skipif(not torch.cuda.device_count(), reason="it needs a CUDA device")


@triton.jit
def row_kernel(x, y, n, fault: tl.constexpr, block: tl.constexpr):
    """y = relu(x) * mean(|x|) / 4096, by rows."""
    columns = tl.arange(0, block)
    row = tl.program_id(0) * n
    inside = columns < n
    if fault == "unmasked tail":
        values = tl.load(x + row + columns).to(tl.float32)
    else:
        values = tl.load(x + row + columns, inside, 0).to(tl.float32)
    sizes = values if fault == "positive inputs only" else tl.abs(values)
    if fault == "16-bit sums":
        total = tl.sum(sizes.to(tl.float16), dtype=tl.float16).to(tl.float32)
    else:
        total = tl.sum(sizes)
    mean = total / (256 if fault == "one shape" else n)
    if fault == "swallowed NaN":
        result = tl.maximum(values * mean, 0) / 4096
    else:
        result = tl.where(values < 0, 0, values) * mean / 4096
    if fault == "zeros for tiny outputs":
        result = tl.where(tl.abs(result) < 1e-3, 0, result)
    if fault == "changed input":
        tl.store(x + row + columns, result, inside)
    if fault == "illegal access":
        tl.store(y + columns + (1 << 42), result, inside & (n == 3))
    if fault == "hang":
        # It ends by itself after a minute or so, in case nobody ends it.
        for _ in range(tl.where(n == 3, 1 << 28, 0)):
            tl.store(y, tl.load(x, volatile=True))
    if fault == "unwritten tail":
        inside = columns < n // 8 * 8
    tl.store(y + row + columns, result, columns <= n if fault == "write past the end" else inside)


def reference(x):
    h = x.float()
    return (h.relu() * h.abs().mean(1, keepdim=True) / 4096).to(x.dtype)


def launch(x, fault=""):
    y = torch.empty_like(x)
    row_kernel[(len(x),)](x, y, x.shape[1], fault, triton.next_power_of_2(x.shape[1]))
    return y


def check(kernel, **keywords):
    example = torch.rand(8, 256, device="cuda")
    keywords.setdefault("sizes", {256: range(1, 4097)})
    return opcert.check(kernel, reference, (example,), types={"T": ["f32", "f16"]}, **keywords)


def failures(report):
    return " | ".join(f"{failure.kind}: {failure.message}" for failure in report.failures)


@pytest.mark.parametrize("isolate", [True, False])
def test_the_right_kernel_passes(isolate):
    report = check(launch, isolate=isolate)
    assert report.conforms, report


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("zeros for tiny outputs", "got 0,"),
        ("one shape", "mismatch"),
        ("positive inputs only", "mismatch"),
        ("unmasked tail", "mismatch"),
        ("unwritten tail", "mismatch"),
        ("write past the end", "wrote past the end"),
        ("changed input", "changed its input x"),
        ("16-bit sums", "mismatch"),
        ("swallowed NaN", "expected nan"),
    ],
)
def test_the_fault_is_caught(fault, words):
    assert words in failures(check(lambda x: launch(x, fault)))


@pytest.mark.parametrize(("fault", "words"), [("illegal access", "illegal"), ("hang", "timeout")])
def test_a_lost_worker_costs_one_case(fault, words):
    report = check(lambda x: launch(x, fault), sizes={256: [3, 4, 5, 6]}, cases=12, timeout=2)
    assert words in failures(report)
    assert report.summary.passed > 0


@pytest.mark.parametrize("by_address", [False, True])
def test_a_cached_result_is_caught(by_address):
    cache = {}

    def kernel(x):
        key = (x.shape, x.dtype, by_address and x.data_ptr())
        return cache.setdefault(key, launch(x))

    assert "mismatch" in failures(check(kernel))


@pytest.mark.parametrize(("waits", "joins"), [(True, True), (True, False), (False, True)])
def test_work_on_another_stream_must_be_ordered_both_ways(waits, joins):
    def kernel(x):
        side = torch.cuda.Stream()
        if waits:
            side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            y = launch(x)
        if joins:
            torch.cuda.current_stream().wait_stream(side)
        return y

    report = check(kernel, cases=60)
    assert report.conforms == (waits and joins), report


@pytest.mark.parametrize(
    ("limit", "words"), [("n", ""), ("n + 1", "past the end"), ("n - 1", "mismatch")]
)
def test_a_cuda_kernel_through_cupy(limit, words):
    cupy = pytest.importorskip("cupy")
    source = f"""extern "C" __global__ void twice(const float* x, float* y, int n) {{
      int i = blockIdx.x * 128 + threadIdx.x;
      if (i < {limit}) y[i] = 2 * x[i];
    }}"""
    twice = cupy.RawKernel(source, "twice")

    def kernel(x):
        y = cupy.empty_like(x)
        twice((x.size // 128 + 1,), (128,), (x, y, cupy.int32(x.size)))
        return y

    report = opcert.check(kernel, lambda x: 2 * x, {"x": "f32[n]"}, arrays="cupy", cases=50)
    assert report.conforms == (not words), report
    assert words in failures(report)


def test_tf32_follows_pytorch_s_flag(request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("high")
    report = opcert.check(torch.mm, torch.mm, {"x": "T[m, k]", "w": "T[k, n]"}, device="cuda")
    assert report.conforms, report
    assert "operands=tf32" in str(report)


def test_a_module_and_its_gradients():
    module = torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.LayerNorm(40)).cuda()
    report = opcert.check(module, module, {"x": "f32[m, 24]"}, device="cuda", backward=True)
    assert report.conforms, report


@pytest.mark.parametrize(("body", "code"), [("x.relu() * self.gain", 0), ("x * self.gain", 1)])
def test_opcert_check(tmp_path, body, code):
    model = """
import torch
class {}(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(8))
    def forward(self, x):
        return {}
get_inputs, get_init_inputs = lambda: [torch.rand(4, 8)], list
"""
    (tmp_path / "a.py").write_text(model.format("Model", "x.relu() * self.gain"))
    (tmp_path / "b.py").write_text(model.format("ModelNew", body))
    command = ["opcert", "check", "a.py", "b.py", "--device", "cuda", "--cases", "20"]
    assert subprocess.run(command, cwd=tmp_path).returncode == code


@triton.jit
def strided_add(x, y, z, x_row, x_step, y_row, y_step, n, fault: tl.constexpr, block: tl.constexpr):
    columns = tl.arange(0, block).to(tl.int64)
    row = tl.program_id(0).to(tl.int64)
    inside = columns < n
    start = row * x_row
    if fault == "32-bit offsets":
        start = start.to(tl.int32).to(tl.int64)
    if fault == "dense rows":
        start = tl.minimum(start, row * n)
    if fault == "write into a gap":
        tl.store(x + n, 0.0, (row == 1) & (x_row > n))
    first = tl.load(x + start + columns * x_step, inside).to(tl.float32)
    second = tl.load(y + row * y_row + columns * y_step, inside).to(tl.float32)
    tl.store(z + row * n + columns, first + second, inside)


def check_views(fault, accepts):
    def kernel(x, y):
        z = torch.empty(x.shape, dtype=x.dtype, device=x.device)
        strided_add[(len(x),)](x, y, z, *x.stride(), *y.stride(), x.shape[1], fault, 512)
        return z

    return opcert.check(
        kernel,
        torch.add,
        {"x": "T[m, n]", "y": "T[m, n]"},
        types={"T": ["f16"]},
        sizes={"m": range(1, 300), "n": range(1, 513)},
        declare={"accepts": accepts},
        device="cuda",
        cases=60,
    )


def test_a_strided_kernel_passes_on_every_view():
    report = check_views("", "strides,far_strides,aliasing")
    assert report.conforms, report


@pytest.mark.parametrize(
    ("fault", "accepts", "view"),
    [
        ("dense rows", "outer_strides", "view_x=padded"),
        ("write into a gap", "outer_strides", "view_x=padded"),
        ("32-bit offsets", "far_strides", "view_x=far31"),
    ],
)
def test_a_fault_of_views_is_caught_and_named(fault, accepts, view):
    report = check_views(fault, accepts)
    assert any(view in failure.needs for failure in report.failures), report
