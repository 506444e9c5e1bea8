"""Set the times of `opcert bench --json` against cuDNN, cuBLAS and the card's copy bandwidth.

Needs PyTorch with CUDA. TF32 is off. The libraries run without bias or activation, and cuDNN in
the faster of its two layouts.
"""

import argparse
import json
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch  # type: ignore[import-not-found,unused-ignore]

CALLS_PER_GRAPH = 10
REPLAYS = 11
# Below this, a tensor's time is mostly launch and cache.
LARGE_BYTES = 64 << 20
PRODUCTS = ("fully_connected", "matmul")
# These compute far more than they read.
COMPUTE_BOUND = (*PRODUCTS, "conv2d", "conv_transpose2d", "attention")
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


class Case:
    """A case line, read as far as timing needs."""

    def __init__(self, line: str) -> None:
        self.op, *pairs = line.split()
        self.keys = dict(pair.split("=", 1) for pair in pairs)

    def ints(self, key: str, default: str = "1", length: int = 1) -> list[int]:
        """A key's numbers; a single one is repeated to `length`."""
        values = [int(part) for part in self.keys.get(key, default).replace(",", "x").split("x")]
        return values * length if len(values) == 1 else values

    def random(self, shape: list[int]) -> torch.Tensor:
        return torch.randn(shape, device="cuda", dtype=TYPES[self.keys.get("type", "f32")])

    def is_plain(self) -> bool:
        """Whether it has one float type, and explicit, symmetric padding."""
        if self.keys.get("type", "f32") not in TYPES:
            return False
        if self.keys.keys() & {"wtype", "ceil"} or self.keys.get("pad", "0")[0].isalpha():
            return False
        return self.ints("pad", "0", 4)[:2] == self.ints("pad", "0", 4)[2:]


def device_seconds(call: Callable[[], object]) -> float:
    """The median time of one call, from replays of a CUDA graph, which leave the host out."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_PER_GRAPH):
            call()
    times: list[float] = []
    for _ in range(REPLAYS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000 / CALLS_PER_GRAPH)
    return statistics.median(times)


def copy_bandwidth() -> float:
    """Bytes read plus bytes written per second, for 1 GiB: by memcpy or a kernel, if faster."""
    source = torch.rand(1 << 28, device="cuda")
    target = torch.empty_like(source)
    by_memcpy = device_seconds(lambda: target.copy_(source))
    by_kernel = device_seconds(lambda: torch.neg(source, out=target))
    return 2 * (1 << 30) / min(by_memcpy, by_kernel)


def cudnn_seconds(case: Case, channels_last: bool) -> float:
    layout = torch.channels_last if channels_last else torch.contiguous_format
    shape = case.ints("x")
    groups = case.ints("groups")[0]
    filters = [*case.ints("oc"), shape[1] // groups, *case.ints("k", length=2)]
    x = case.random(shape).contiguous(memory_format=layout)
    w = case.random(filters).contiguous(memory_format=layout)
    stride, dilation = case.ints("stride", length=2), case.ints("dilation", length=2)
    pad = case.ints("pad", "0", 4)[:2]
    return device_seconds(lambda: torch.conv2d(x, w, None, stride, pad, dilation, groups))


def cublas_seconds(case: Case) -> float:
    x = case.random(case.ints("x"))
    if case.op == "fully_connected":
        x = x.flatten(1)
        w = case.random([*case.ints("oc"), x.shape[1]]).mT
    else:
        x = x.mT if "transpose_x" in case.keys else x
        w = case.random(case.ints("w"))
        w = w.mT if "transpose_w" in case.keys else w
    return device_seconds(lambda: x @ w)


def peer(case: Case, moved: int, bandwidth: float) -> tuple[str, float] | None:
    """What a case whose tensors take `moved` bytes is measured against, and that peer's time."""
    if case.op not in COMPUTE_BOUND:
        return ("copy", moved / bandwidth) if moved >= LARGE_BYTES else None
    if not case.is_plain():
        return None
    if case.op == "conv2d":
        name = "cuDNN grouped" if "groups" in case.keys else "cuDNN"
        return name, min(cudnn_seconds(case, last) for last in (False, True))
    if case.op in PRODUCTS:
        return f"cuBLAS {case.keys.get('type', 'f32')}", cublas_seconds(case)
    return None


def compare(report: Path, bandwidth: float) -> None:
    times: dict[str, dict[str, float]] = defaultdict(dict)
    moved: dict[str, int] = {}
    for result in json.loads(report.read_text())["results"]:
        if result["seconds"]:
            times[result["case"]][f"{result['backend']}:{result['variant']}"] = result["seconds"]
            moved[result["case"]] = result.get("bytes", 0)
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for line, variants in times.items():
        found = peer(Case(line), moved[line], bandwidth)
        if found is None:
            continue
        name, seconds = found
        print(f"{line}\n  {name:<20} {seconds * 1e6:10.1f} us")
        for variant, own in variants.items():
            ratios[variant, name].append(seconds / own)
            print(f"  {variant:<20} {own * 1e6:10.1f} us {seconds / own:6.2f}x")
    print(f"\nSpeed in {report}, as geometric means:")
    for (variant, name), values in sorted(ratios.items()):
        mean = statistics.geometric_mean(values)
        print(f"  {variant:<20} {mean:6.2f}x of {name:<14} over {len(values)} case(s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="written by opcert bench --json")
    reports = parser.parse_args().reports
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    bandwidth = copy_bandwidth()
    print(
        f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}; "
        f"cuDNN {torch.backends.cudnn.version()}; copy {bandwidth / 1e9:.0f} GB/s"
    )
    for report in reports:
        compare(report, bandwidth)


if __name__ == "__main__":
    main()
