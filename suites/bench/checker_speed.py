"""The time of opcert's two calls on a fused bias and GELU, and of assert_close against f64."""

import importlib
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import opcert

torch = importlib.import_module("torch")


def bias_gelu(x: Any, bias: Any) -> Any:
    return torch.nn.functional.gelu(x + bias)


def seconds(work: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=5))


def sweep() -> None:
    report = opcert.check(bias_gelu, bias_gelu, {"x": "T[m, n]", "bias": "T[n]"}, cases=200)
    assert report.conforms, report


def compare(dtype: Any) -> None:
    x, bias = torch.randn(4096, 4096).to(dtype), torch.randn(4096).to(dtype)
    y = bias_gelu(x, bias)
    ours = seconds(lambda: opcert.assert_conforms(y, bias_gelu, x, bias))
    theirs = seconds(
        lambda: torch.testing.assert_close(
            y.double(), bias_gelu(x.double(), bias.double()), rtol=0.1, atol=0.1
        )
    )
    print(
        f"assert_conforms, 4096x4096 {dtype}: {ours:.2f} s, {ours / theirs:.1f} times assert_close"
    )


if __name__ == "__main__":
    print(f"check, 200 cases: {seconds(sweep):.2f} s")
    compare(torch.float32)
    compare(torch.bfloat16)
