"""Rules for normalization. The statistics are results too, which only gradients read."""

from opcert_checker.tracing.expr import Expr
from opcert_checker.tracing.reductions import moments
from opcert_checker.tracing.rules import Lazy, rule

Results = tuple[Expr, Lazy, Lazy]


def _standardized(rows: Expr, eps: float) -> Results:
    rows = rows.widened()
    return (
        rows.apply("standardize", eps=[float(eps)]),
        lambda: rows.reduce("mean"),
        lambda: (moments(rows, -1)[0] + eps).apply("rsqrt"),
    )


def _affine(z: Expr, weight: Expr | None, bias: Expr | None, *shape: int) -> Expr:
    z = z * weight.widened().reshape(*shape) if weight else z
    return z + bias.widened().reshape(*shape) if bias else z


@rule("native_layer_norm")
def _layer_norm(
    out: object, x: Expr, shape: list[int], weight: Expr | None, bias: Expr | None, eps: float
) -> Results:
    z, mean, reciprocal = _standardized(x.reshape(*x.shape[: x.rank - len(shape)], -1), eps)
    return _affine(z, weight, bias, -1), mean, reciprocal


@rule("native_group_norm")
def _group_norm(
    out: object,
    x: Expr,
    weight: Expr | None,
    bias: Expr | None,
    batch: int,
    channels: int,
    pixels: int,
    groups: int,
    eps: float,
) -> Results:
    z, mean, reciprocal = _standardized(x.reshape(batch, groups, -1), eps)
    return _affine(z.reshape(batch, channels, pixels), weight, bias, -1, 1), mean, reciprocal


@rule("native_batch_norm", "_native_batch_norm_legit.default")
def _batch_norm(
    out: object,
    x: Expr,
    weight: Expr | None,
    bias: Expr | None,
    running_mean: Expr | None,
    running_variance: Expr | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Results:
    batch, channels = x.shape[:2]
    x = x.widened().reshape(batch, channels, -1)
    if not training:
        assert running_mean and running_variance
        # As one product and one sum, which rounds more than subtracting the mean first does.
        centre = running_mean.widened()
        inverse = (running_variance.widened() + eps).apply("rsqrt")
        gain = _affine(inverse, weight, None, -1)
        shift = _affine(-(centre * gain), None, bias, -1)
        return _affine(x, gain, shift, -1, 1), centre, inverse
    rows = x.swap(0, 1).reshape(channels, -1)
    z, mean, reciprocal = _standardized(rows, eps)
    for running, latest in zip((running_variance, running_mean), moments(rows, -1, 1), strict=True):
        if running:
            running.assign(running.widened() * (1 - momentum) + latest.reshape(-1) * momentum)
    z = z.reshape(channels, batch, -1).swap(0, 1)
    return _affine(z, weight, bias, -1, 1), mean, reciprocal
