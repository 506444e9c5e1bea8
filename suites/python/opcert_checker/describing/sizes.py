"""Finds out which sizes a reference takes, by trying them."""

import itertools
from collections.abc import Iterator

from opcert_checker.describing.reference import Reference
from opcert_checker.describing.signature import Point, Signature, Size
from opcert_checker.errors import InputError, TraceError

_MOST_GUESSES = 200
_SMALL = 6


class Prober:
    def __init__(self, signature: Signature, reference: Reference) -> None:
        self._signature = signature
        self._reference = reference
        self._types = next(signature.type_choices())

    def settle(self) -> Point:
        """Restricts the sizes that the user left open, and gives small ones that are valid."""
        point = self._first_valid()
        free = [size for size in self._signature.sizes.values() if not size.stated]
        stuck = [size for size in free if not self._learn_steps(size, point)]
        if self._signature.example:
            self._tie(stuck, point)
        for size in stuck:
            size.values = [point[size.name]]
        for place, size in enumerate(self._signature.sizes.values()):
            smaller = {**point, size.name: size.nearest(_SMALL + place)}
            point = smaller if self._takes(smaller) else point
        return {name: point[name] for name in self._signature.sizes}

    def _refusal(self, point: Point) -> InputError | None:
        signature = self._signature
        try:
            self._reference.trace(
                signature.values_at(point, self._types), signature.numbers_at(point)
            )
        except InputError as error:
            return error
        return None

    def _takes(self, point: Point) -> bool:
        return self._refusal(point) is None

    def _guesses(self) -> Iterator[Point]:
        sizes = self._signature.sizes.values()
        if self._signature.example:
            example = self._signature.example
            yield {size.name: size.nearest(example[size.name]) for size in sizes}
            return
        yield {size.name: size.nearest(16 + 8 * place) for place, size in enumerate(sizes)}
        likely = [64, *(n for member in self._reference.state.values() for n in member.shape), 192]
        choices = [dict.fromkeys(map(size.nearest, likely)) for size in sizes]
        for values in itertools.islice(itertools.product(*choices), _MOST_GUESSES):
            yield dict(zip(self._signature.sizes, values, strict=True))

    def _first_valid(self) -> Point:
        refusals = []
        for point in self._guesses():
            refusal = self._refusal(point)
            if refusal is None:
                return point
            if isinstance(refusal, TraceError):
                raise refusal
            refusals.append((point, refusal))
        point, refusal = refusals[0]
        shapes = ", ".join(f"{x.name} {list(x.shape_at(point))}" for x in self._signature.inputs)
        raise InputError(f"{refusal}\n  with {shapes}") from refusal.__cause__

    def _learn_steps(self, size: Size, point: Point) -> bool:
        """False if the size cannot change alone."""
        value = point[size.name]

        def takes(other: int) -> bool:
            return self._takes({**point, size.name: other})

        steps = [step for step in range(1, min(value, 512) + 1) if value % step == 0]
        steps = [step for step in (*steps, value) if step % size.multiple == 0]
        # A size that another input must match is told at once, and most are free.
        if not (
            takes(value + steps[0]) or takes(2 * value) or (value % 2 == 0 and takes(value // 2))
        ):
            return False
        for step in steps:
            near = [other for other in (value - step, value + step) if other > 0]
            if any(map(takes, near)) and (takes(value + step) == takes(value + 2 * step)):
                size.multiple = step
                break
        else:
            return False
        # Between a size that is refused and one that is taken, as for the side of a convolution.
        refused, taken = 0, value // size.multiple
        while taken - refused > 1:
            middle = 1 if refused == 0 else (refused + taken) // 2
            refused, taken = (refused, middle) if takes(middle * size.multiple) else (middle, taken)
        size.low = taken * size.multiple
        return True

    def _tie(self, stuck: list[Size], point: Point) -> None:
        """Sizes that can only grow together become multiples of the smallest."""
        for count in range(2, min(len(stuck), 3) + 1):
            for group in itertools.combinations(sorted(stuck, key=lambda s: point[s.name]), count):
                base = point[group[0].name]
                if any(size not in stuck or point[size.name] % base for size in group):
                    continue
                if not self._takes(
                    {**point, **{size.name: 2 * point[size.name] for size in group}}
                ):
                    continue
                for size in group[1:]:
                    self._replace(size, f"{point.pop(size.name) // base}*{group[0].name}")
                    stuck.remove(size)
                if self._learn_steps(group[0], point):
                    stuck.remove(group[0])

    def _replace(self, size: Size, extent: str) -> None:
        del self._signature.sizes[size.name], self._signature.example[size.name]
        for tensor in self._signature.inputs:
            tensor.axes = [extent if axis == size.name else axis for axis in tensor.axes]
