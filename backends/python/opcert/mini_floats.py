"""The floats of 8 bits or fewer, with NumPy alone. Each is held as its bits, one to a byte."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

# What ml_dtypes calls each.
DTYPE_NAMES = {
    "e4m3fn": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
    "e8m0": "float8_e8m0fnu",
    "e2m1": "float4_e2m1fn",
}
# The bits of the exponent and of the fraction, the bias, and the codes that are no numbers.
_FORMATS: dict[str, tuple[int, int, int, dict[int, float]]] = {
    "e4m3fn": (4, 3, 7, dict.fromkeys((0x7F, 0xFF), np.nan)),
    "e5m2": (
        5,
        2,
        15,
        {0x7C: np.inf, 0xFC: -np.inf} | dict.fromkeys((0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), np.nan),
    ),
    "e4m3fnuz": (4, 3, 8, {0x80: np.nan}),
    "e5m2fnuz": (5, 2, 16, {0x80: np.nan}),
    "e8m0": (8, 0, 127, {0xFF: np.nan}),
    "e2m1": (2, 1, 1, {}),
}


@functools.cache
def _values(type_name: str) -> NDArray[np.float32]:
    """Of every code."""
    exponent_bits, fraction_bits, bias, specials = _FORMATS[type_name]
    exponent, fraction = divmod(np.arange(1 << exponent_bits + fraction_bits), 1 << fraction_bits)
    if type_name == "e8m0":
        values = 2.0 ** (exponent - bias)
    else:
        significand = (exponent > 0) + fraction / (1 << fraction_bits)
        sizes = significand * 2.0 ** (np.maximum(exponent, 1) - bias)
        values = np.concatenate([sizes, -sizes])
    values[list(specials)] = list(specials.values())
    return values.astype(np.float32)


def decode(type_name: str, bits: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray(_values(type_name)[bits])


def encode(type_name: str, values: NDArray[Any]) -> NDArray[np.uint8]:
    """Rounds to nearest, ties to even (up, in e8m0). A finite value saturates.

    An infinity that the type lacks becomes NaN. e2m1 saturates it, and has 0 for NaN.
    """
    table = _values(type_name)
    sign_bit = 0 if type_name == "e8m0" else len(table) // 2
    sizes = table[: sign_bit or None].astype(np.float64)
    sizes = sizes[np.isfinite(sizes)]
    ties = (sizes[:-1] + sizes[1:]) / 2
    below = np.searchsorted(ties, np.abs(values), "left")
    above = np.searchsorted(ties, np.abs(values), "right")
    codes = np.where(below % 2 == 0, below, above) if sign_bit else above
    lost = np.isnan(values)
    if type_name == "e5m2":
        codes = codes + np.isinf(values)
    elif type_name != "e2m1":
        lost = ~np.isfinite(values) | ((values < 0) & (sign_bit == 0))
    one_zero = np.isnan(table[sign_bit])
    codes = codes + sign_bit * (np.signbit(values) & ~(one_zero & (codes == 0)))
    return np.where(lost, np.argmax(np.isnan(table)), codes).astype(np.uint8)
