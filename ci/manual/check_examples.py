"""check_examples.py FIXTURES PAGE...: runs each page's fenced examples, in a copy of FIXTURES.

The fence's language says what is done with a block:

    sh       Its commands must succeed.
    console  The commands follow "$ ", and must print the other lines in order. There "..." stands
             for any text. A command must exit with 1 if it shows a FAIL, and else with 0.
    cases    Each line is a case that must pass on the cpu backend.
    python   Those of a page run as one script.
    c, cpp   It must compile, after the header that users include.
    json     It is a stored program, which must open.
    text     It is no example, but a formula or a diagram.

With file=NAME, a block of any language is saved for a later command to use. With needs=WHAT, a
block of shell is only parsed, since it needs something of NEEDS that this check lacks.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pages import Block, Page, read_page

NEEDS = {
    "checkout": "install, build, test or measure opcert itself",
    "board": "need another machine",
    "gpu": "need a GPU",
}
COMPILERS = {
    "c": 'cc -std=c99 -x c -include opcert/backend.h -I "$PREFIX/include"',
    "cpp": "c++ -std=c++20 -x c++ -include reference/program/builder.h"
    ' -I "$PREFIX/include/opcert/ops"',
}
# Makes a case's folder round a program of one input, which has two elements in f16.
OPEN_PROGRAM = """
opcert export 'relu type=f16 x=2' program
cat >program/program.json
echo 'stored x=2' >program/case.txt
echo '{"format":1,"name":"stored","inputs":[{"name":"x","type":"f16","shape":[2]}],
  "outputs":["y"],"declarations":{}}' >program/op.json
opcert export program opened
"""


class ExampleError(Exception):
    """An example does not do what its page says."""


def shell(script: str, folder: Path, given: str = "", code: int = 0) -> str:
    # -e overlooks a failure before &&.
    checked = script.replace(" && ", "; ")
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", checked],
        cwd=folder,
        input=given,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode != code:
        raise ExampleError(f"exit code {result.returncode} from:\n{script}\n{result.stdout}")
    return result.stdout


def run_transcript(text: str, folder: Path) -> None:
    if not text.startswith("$ "):
        raise ExampleError('a console block starts with "$ "')
    for step in re.split(r"(?m)^\$ ", text)[1:]:
        command, *shown = step.splitlines()
        output = shell(command, folder, code=any(line.startswith("FAIL") for line in shown))
        printed = iter(output.splitlines())
        for line in shown:
            pattern = re.compile(".*".join(map(re.escape, line.split("..."))))
            if not any(map(pattern.fullmatch, printed)):
                raise ExampleError(f"{command}\ndid not print:\n{line}\nbut:\n{output}")


def save_file(block: Block, page: Page, folder: Path) -> None:
    name = block.marks["file"]
    user = "cmake" if name == "CMakeLists.txt" else name
    if not any(user in other.text for other in page.blocks if other.line > block.line):
        raise ExampleError(f"no later example uses {name}")
    (folder / name).write_text(block.text)


def run_python(page: Page, folder: Path) -> None:
    """Each statement keeps its line of the page, for tracebacks."""
    script = ""
    for block in python_blocks(page):
        script += "\n" * (block.line - script.count("\n")) + block.text
    (folder / "example.py").write_text(script)
    shell("python example.py", folder)


def python_blocks(page: Page) -> list[Block]:
    return [block for block in page.blocks if block.language == "python" and not block.marks]


def run_block(block: Block, page: Page, folder: Path) -> None:
    match block.language, list(block.marks):
        case _, ["file"]:
            save_file(block, page, folder)
        case "sh", ["needs"] if block.marks["needs"] in NEEDS:
            shell("bash -n", folder, block.text)
        case "sh", []:
            shell(block.text, folder)
        case "console", []:
            run_transcript(block.text, folder)
        case "cases", []:
            for line in block.text.splitlines():
                shell(f"opcert replay {shlex.quote(line)} --backend cpu:threads", folder)
        case "python", []:
            if block is python_blocks(page)[-1]:
                run_python(page, folder)
        case (("c" | "cpp"), []):
            shell(f"{COMPILERS[block.language]} -fsyntax-only -Wall -Werror -", folder, block.text)
        case "json", []:
            shell(OPEN_PROGRAM, folder, block.text)
        case "text", []:
            pass
        case _:
            raise ExampleError(f"nothing checks a block of this kind: see {__file__}")


def first_error(page: Page, fixtures: Path) -> str | None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(fixtures, Path(temporary) / "page"))
        for block in page.blocks:
            try:
                run_block(block, page, folder)
            except ExampleError as error:
                return f"{page.path}:{block.line}: {error}"
    return None


def main(fixtures: Path, pages: list[Page]) -> str | None:
    errors = [error for page in pages if (error := first_error(page, fixtures))]
    if errors:
        return "\n".join(errors)
    examples = [block for page in pages for block in page.blocks if block.language != "text"]
    counts = Counter(block.marks.get("needs", "") for block in examples)
    print(f"{counts.pop('', 0)} example(s) work")
    for need, count in counts.items():
        print(f"{count} only parsed: they {NEEDS[need]}")
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [read_page(Path(path)) for path in sys.argv[2:]]))
