"""The sliding window of a convolution or a pooling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from opcert.importer.errors import need
from opcert.importer.match import Match, Step
from opcert.importer.operand import Operand, Shape


def as_image(x: Operand) -> Operand:
    """A 1-D signal is an image of one row, which is how most engines run it."""
    need(3 <= x.rank <= 5, "only windows of 1 to 3 axes are checked")
    return x.reshape(*x.shape[:2], 1, x.shape[2]) if x.rank == 3 else x


def channels_first(x: Operand) -> Operand:
    return x.transpose(0, x.rank - 1, *range(1, x.rank - 1))


def widened(values: Sequence[int], filler: int) -> Shape:
    """The numbers of a window, for as_image."""
    return (filler, *values) if len(values) == 1 else tuple(values)


def reading(match: Match, x: Operand, difference: str) -> dict[str, str]:
    """The key for a node whose opset sizes it otherwise than ONNX Runtime does."""
    need(x.rank < 5, f"{difference}, which no 3-D case can say")
    match.notes.append(f"{difference}; ONNX Runtime's output is shorter")
    return {"reading": "opset21" if match.model.opset < 22 else "opset22"}


@dataclass
class Window:
    kernel: Shape
    stride: Shape
    dilation: Shape
    begin: Shape
    end: Shape
    mode: str  # Empty where the pads count.

    @classmethod
    def of(cls, step: Step, kernel: Sequence[int]) -> "Window":
        axes = len(kernel)
        pads, mode = step.get("pads", [0] * 2 * axes), step.get("auto_pad", "NOTSET") or "NOTSET"
        need(mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"auto_pad={mode} is unknown")
        need(mode == "NOTSET" or not any(pads), "it has both pads and auto_pad")
        need(list(step.get("kernel_shape", kernel)) == list(kernel), "kernel_shape is not w's")
        return cls(
            widened(kernel, 1),
            widened(step.get("strides", [1] * axes), 1),
            widened(step.get("dilations", [1] * axes), 1),
            widened(pads[:axes], 0),
            widened(pads[axes:], 0),
            "" if mode == "NOTSET" else mode.lower(),
        )

    @property
    def spans(self) -> Shape:
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilation, strict=True))

    def share(self, totals: Sequence[int]) -> None:
        """Pads each axis by its total, whose odd element goes where the mode says."""
        halves = tuple(total // 2 for total in totals)
        rests = tuple(total - total // 2 for total in totals)
        self.begin, self.end = (halves, rests) if self.mode == "same_upper" else (rests, halves)
        self.mode = ""

    def resolve(self, sizes: Shape) -> None:
        """Turns a mode into the pads that it means for a convolution or a pooling."""
        axes = zip(sizes, self.stride, self.spans, strict=True)
        totals = [max(0, (size - 1) // s * s + span - size) for size, s, span in axes]
        if self.mode.startswith("same"):
            self.share(totals)
        self.mode = ""

    def keys(self, sizes: Shape) -> dict[str, Any]:
        if len(sizes) == 3:
            self.resolve(sizes)
        pad = self.mode or self.begin + self.end
        return {"k": self.kernel, "stride": self.stride, "dilation": self.dilation, "pad": pad}
