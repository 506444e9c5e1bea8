"""The mutation operators. Each changes one line of C++, OpenCL C or GLSL.

They rely on clang-format: a binary operator has a space on each side, while a template's bracket
or a pointer's star does not. A change that makes no sense is left for the compiler to refuse.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

# The span of a line to replace, and its new text.
Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    before: str
    edit: Edit
    twins_above: int = 0  # Earlier lines of the file with the same text.

    @property
    def after(self) -> str:
        start, end, new = self.edit
        return self.before[:start] + new + self.before[end:]

    @property
    def name(self) -> str:
        """Stays the same while other lines change, so that samples and labels do."""
        text = f"{self.path}\n{self.before.strip()}\n{self.after.strip()}\n{self.twins_above}"
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def apply(self, text: str) -> str:
        lines = text.split("\n")
        lines[self.line - 1] = self.after
        return "\n".join(lines)

    def diff(self) -> str:
        """The line, with its change marked as in git's word diff."""
        start, end, new = self.edit
        added = f"{{+{new}+}}" if new else ""
        return (
            f"{self.before[:start]}[-{self.before[start:end]}-]{added}{self.before[end:]}".strip()
        )


_NOT_COMPUTATION = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\\n])*"
      | ^[ ]*\#(?!define)[^\n]*
      | \b(?:static_assert|throw|spirv_execution_mode)\b (?:"[^"\n]*"|[^;"])*
      | \b(?:layout|alignas)\([^)]*\)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_BARRIER = re.compile(r"\b(barrier|\w*Barrier\w*)\(")
_STATEMENT = re.compile(
    r"""\s*(?P<whole>
      (?:(?:if|for)[ ]\(.*\)[ ])?
      (?: (?:\+\+|--)?\*?[\w:.]+(?:[(\[<]\S.*?)?[ ](?:[-+*/|&^]|<<|>>)?=[ ].*
        | [\w:.]+(?:->\w+)?(?:<[^;]*>)?\(.*\)
        | (?:\+\+|--)[\w.]+ | break | continue | return )
      | if[ ]\(.*\)[ ]return[ ].*
    );[\s\\]*""",
    re.VERBOSE,
)


def _both_ways(*pairs: tuple[str, str]) -> dict[str, str]:
    return dict(pairs) | {b: a for a, b in pairs}


def _swap(table: dict[str, str], code: str) -> Iterator[Edit]:
    for old, new in table.items():
        word = re.escape(old)
        pattern = rf"\b{word}\b" if old[-1].isalpha() else rf"(?<= ){word}(?= |$)"
        for match in re.finditer(pattern, code):
            yield *match.span(), new


def _logic(code: str) -> Iterator[Edit]:
    yield from _swap(_both_ways(("&&", "||"), ("true", "false"), ("hn::And", "hn::Or")), code)
    for match in re.finditer(r"!(?=[\w(])", code):
        yield *match.span(), ""


def _axis(code: str) -> Iterator[Edit]:
    other = _both_ways(("x", "y"), ("width", "height"))
    for match in re.finditer(r"(?<=[._])[xy]\b|(?<![a-z])(?:width|height)\b", code):
        yield *match.span(), other[match[0]]


def _constant(code: str) -> Iterator[Edit]:
    number = r"0x[\dA-Fa-f]+|\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+|\d+"
    for match in re.finditer(rf"(?<![\w.'])(?<!p[-+])({number})(?=[uUfF]?(?![\w.']))", code):
        text = match[0]
        if text.startswith("0x"):
            yield *match.span(), f"0x{int(text, 16) ^ 1:0{len(text) - 2}X}"
        elif text.isdigit():
            yield *match.span(), "0" if text == "1" else str(int(text) + 1)
        else:
            yield *match.span(), repr(2 * float(text) or 1.0)


def _clamp(code: str) -> Iterator[Edit]:
    """A minimum or a maximum becomes one of its operands, and a clamp its first."""
    for call in re.finditer(r"\b(?:std::|hn::)?(f?min|f?max|Min|Max|clamp)(?:<\w+>)?\(", code):
        depth, start = 0, call.end()
        operands = []
        for at in range(start, len(code)):
            if depth == 0 and code[at] in ",)":
                operands.append(code[start:at].strip())
                start = at + 1
            depth += (code[at] in "([{") - (code[at] in ")]}")
            if depth < 0:
                break
        if depth < 0 and len(operands) > 1:
            for operand in operands[:1] if call[1] == "clamp" else operands:
                yield call.start(), start, f"({operand})"


def _drop(barriers: bool, code: str) -> Iterator[Edit]:
    match = _STATEMENT.fullmatch(code)
    if match and code.count("(") == code.count(")") and bool(_BARRIER.search(code)) == barriers:
        yield *match.span("whole"), ""


OPERATORS: dict[str, Callable[[str], Iterator[Edit]]] = {
    "arithmetic": partial(
        _swap,
        _both_ways(("+", "-"), ("<<", ">>"), ("&", "|"), ("hn::Add", "hn::Sub"))
        | {"*": "+", "/": "*", "%": "/", "^": "|", "hn::Mul": "hn::Add", "hn::Div": "hn::Mul"}
        | {"+=": "=", "-=": "+=", "*=": "=", "/=": "*=", "|=": "="},
    ),
    "comparison": partial(
        _swap,
        _both_ways(
            ("<", "<="), (">", ">="), ("==", "!="), ("hn::Lt", "hn::Le"), ("hn::Gt", "hn::Ge")
        ),
    ),
    "logic": _logic,
    "constant": _constant,
    "min_max": partial(_swap, _both_ways(("min", "max"), ("fmin", "fmax"), ("hn::Min", "hn::Max"))),
    "clamp": _clamp,
    "axis": _axis,
    "statement": partial(_drop, False),
    "barrier": partial(_drop, True),
}


def mutants_of(path: str, text: str) -> list[Mutant]:
    masked = _NOT_COMPUTATION.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)
    mutants = {}
    seen: Counter[str] = Counter()
    lines = zip(text.split("\n"), masked.split("\n"), strict=True)
    for number, (line, code) in enumerate(lines, 1):
        for operator in OPERATORS.values():
            for edit in operator(code):
                mutant = Mutant(path, number, line, edit, seen[line.strip()])
                mutants[mutant.name] = mutant
        seen[line.strip()] += 1
    return list(mutants.values())
