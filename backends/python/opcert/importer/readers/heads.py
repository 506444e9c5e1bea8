"""An attention over heads, whichever nodes it came from, as a case."""

import math
from dataclasses import dataclass, replace
from typing import Any

from opcert.importer.errors import need
from opcert.importer.layer import Case, make_case
from opcert.importer.operand import Operand


def split_heads(x: Operand, heads: int) -> Operand:
    """From [batch, position, heads * size], if it has that form."""
    return x if x.rank == 4 else x.reshape(*x.shape[:2], heads, -1).transpose(0, 2, 1, 3)


@dataclass
class Heads:
    """The first four are [batch, heads, position, size]."""

    q: Operand
    k: Operand
    v: Operand
    y: Operand
    scale: float | None = None
    mask: Operand | None = None  # It broadcasts to the scores.
    causal: bool = False
    offset: int = 0  # Where the first query stands among the keys.
    left: int = -1
    right: int = -1
    softcap: float = 0.0
    sinks: Operand | None = None

    def first_keys(self, count: int) -> "Heads":
        k, v = self.k[:, :, :count], self.v[:, :, :count]
        return replace(self, k=k, v=v, mask=self.mask and self.mask[..., :count])

    def case(self) -> Case:
        plain = (self.left, self.right, self.softcap, self.sinks) == (-1, -1, 0, None)
        end = self.offset + self.q.shape[2]
        hidden = (self.causal or self.right == 0) and end < self.k.shape[2]
        # The ops align the last query with the last key, so keys that none sees are cut off.
        heads = self.first_keys(end) if hidden and (self.offset or not plain) else self
        need(self.q.type == self.k.type == self.v.type, "its queries and its values differ in type")
        return heads._attention() if plain else heads._flash_attention()

    def _keys(self) -> dict[str, Any]:
        _, kv_heads, keys, vdim = self.v.shape
        sizes: dict[str, Any] = {"kv_heads": kv_heads, "keys": keys, "vdim": vdim}
        usual, slack = self.q.shape[3] ** -0.5, 1e-6 if self.q.type == "f32" else 1e-3
        if self.scale and not math.isclose(self.scale, usual, rel_tol=slack):
            sizes["scale"] = self.scale
        return sizes

    def _is_aligned(self) -> bool:
        return self.offset + self.q.shape[2] == self.k.shape[2]

    def _attention(self) -> Case:
        keys, mask = self._keys(), self.mask
        batch, heads, queries, depth = self.q.shape
        for key, default in (("kv_heads", heads), ("keys", queries), ("vdim", depth)):
            if keys[key] == default:
                del keys[key]
        if self.causal:
            need(not self.offset or self._is_aligned(), "its last query stands past its last key")
            keys["causal"] = "bottom_right" if self.offset else "top_left"
        if mask:
            own = mask.with_rank(4).shape
            if own[1] > 1:
                form, rows = "heads", (batch, heads, queries)
            elif own[2] < queries:
                form, rows = "keys", (batch, 1, 1)
            else:
                form, rows = "batch" if own[0] > 1 else "queries", (own[0], 1, queries)
            keys |= {"mask": "bool" if mask.type == "bool" else "add", "mask_shape": form}
            mask = mask.broadcast(*rows, self.k.shape[2])
            mask = mask if mask.type == "bool" else mask.as_type(self.q.type)
        inputs = {"x": self.q, "key": self.k, "value": self.v, "mask": mask}
        return make_case("attention", inputs, self.y, **keys)

    def _flash_attention(self) -> Case:
        need(not self.mask, "no op has both a mask and a window, a soft cap or sinks")
        placed = self.causal or max(self.left, self.right) >= 0
        need(not placed or self._is_aligned(), "its window does not end at its last key")
        q, k, v, y = (t.transpose(0, 2, 1, 3) for t in (self.q, self.k, self.v, self.y))
        return make_case(
            "flash_attention",
            {"q": q, "k": k, "v": v, "sinks": self.sinks and self.sinks.as_type("f32")},
            y,
            sinks=bool(self.sinks),
            softcap=float(self.softcap),
            window_left=self.left,
            window_right=-1 if self.causal else self.right,
            causal=self.causal,
            **self._keys(),
        )
