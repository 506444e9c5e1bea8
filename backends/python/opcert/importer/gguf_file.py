"""The layers that a GGUF file's weights imply. The file has no graph, so names tell their uses."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gguf import GGUFReader

from opcert.importer.errors import ModelError, UncheckableError, need
from opcert.importer.layer import Case, Layer, case_line
from opcert.importer.sizes import refuse_missing, refuse_unknown

_FLOATS = ("f32", "f16", "bf16")
_BLOCKS = (
    "q4_0",
    "q4_1",
    "q5_0",
    "q8_0",
    "iq4_nl",
    "mxfp4",
    "q2_k",
    "q3_k",
    "q4_k",
    "q5_k",
    "q6_k",
)
_TABLES = ("token_embd", "token_types", "position_embd", "per_layer_token_embd")
# The matrices that are no product's weights.
_OTHER_USES = ("conv", "attn_rel_b", "time_mix_first")
_EPSILONS = {"rms_norm": "layer_norm_rms_epsilon", "layer_norm": "layer_norm_epsilon"}


class _Weights:
    def __init__(self, reader: GGUFReader, tokens: int) -> None:
        self.reader = reader
        self.tokens = tokens
        self.names = {tensor.name for tensor in reader.tensors}

    def setting(self, name: str) -> Any:
        """Of the model's architecture; None if the file lacks it."""
        architecture = self.reader.get_field("general.architecture")
        field = architecture and self.reader.get_field(f"{architecture.contents()}.{name}")
        return field and field.contents()

    def product(self, kind: str, rows: int, depth: int) -> str:
        x = (self.tokens, depth)
        if kind in _BLOCKS:
            return case_line("gguf_matmul", {"wtype": kind, "x": x, "n": rows})
        return case_line("matmul", {"wtype": kind, "x": x, "w": (rows, depth), "transpose_w": 1})

    def lookup(self, kind: str, rows: int, width: int) -> str:
        if kind in _BLOCKS:
            return case_line("gguf_get_rows", {"type": kind, "w": (rows, width), "m": self.tokens})
        sizes = {"ids": self.tokens, "vocabulary": rows, "n": width}
        return case_line("embedding", {"type": kind, "itype": "s32", **sizes})

    def norm(self, width: int) -> str:
        given = {
            op: eps for op, name in _EPSILONS.items() if (eps := self.setting(f"attention.{name}"))
        }
        need(len(given) == 1, "the file does not say which norm it is")
        ((op, eps),) = given.items()
        return case_line(op, {"x": (self.tokens, width), "eps": float(eps)})

    def lines(self, use: str, kind: str, shape: tuple[int, ...], notes: list[str]) -> list[str]:
        need(kind in _FLOATS + _BLOCKS, f"opcert has no type {kind}")
        if len(shape) == 1 and use.endswith("norm"):
            return [self.norm(*shape)]
        if len(shape) == 3 and use.endswith("_exps"):
            notes.append("the case is one expert, which gets every token")
            return [self.product(kind, *shape[1:])]
        known = len(shape) == 2 and not any(word in use for word in _OTHER_USES)
        need(known, "its name does not tell its op")
        if use not in _TABLES:
            return [self.product(kind, *shape)]
        # Without weights of its own, a decoder's last product uses the tokens' table.
        tied = "output_norm.weight" in self.names and "output.weight" not in self.names
        head = [self.product(kind, *shape)] if use == "token_embd" and tied else []
        return [self.lookup(kind, *shape), *head]

    def layer(self, name: str, kind: str, shape: tuple[int, ...]) -> Layer:
        use, _, role = name.rpartition(".")
        use = use.rpartition(".")[2] or role
        notes: list[str] = []
        try:
            if role == "bias":
                lines = [case_line("add", {"a": (self.tokens, shape[-1]), "b": shape[-1]})]
            else:
                need(role == "weight", "its name does not tell its op")
                lines = self.lines(use, kind, shape, notes)
        except UncheckableError as error:
            return Layer(use, 1, reason=str(error))
        return Layer(use, 1, [Case(line) for line in lines], notes=notes)


def gguf_layers(path: Path, sizes: Mapping[str, int]) -> list[Layer]:
    """One for each tensor."""
    refuse_unknown(sizes, ["tokens"])
    refuse_missing(sizes, ["tokens"])
    try:
        reader = GGUFReader(path)
        weights = _Weights(reader, sizes["tokens"])
        layers = [
            weights.layer(t.name, t.tensor_type.name.lower(), tuple(map(int, reversed(t.shape))))
            for t in reader.tensors
        ]
    except (IndexError, KeyError, OSError, OverflowError, TypeError, ValueError) as error:
        raise ModelError(f"is a GGUF file that is cut short or corrupt: {error}") from error
    unseen = "a GGUF file lists only weights, so attention and activations are not in the suite"
    return [*layers, Layer("graph", 0, reason=unseen)]
