"""The manual's checks fail on each kind of mistake that they are there to find."""

import pytest
from check_examples import first_error
from check_links import broken_references, unreachable_pages
from pages import read_manual, read_page


def error_of(tmp_path, text):
    (tmp_path / "fixtures").mkdir()
    (tmp_path / "page.md").write_text(f"# Title\n\n{text}\n")
    return first_error(read_page(tmp_path / "page.md"), tmp_path / "fixtures")


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse\ntrue\n```",
        "```sh\nfalse && true\ntrue\n```",
        "```sh needs=gpu\nif\n```",
        "```sh needs=luck\ntrue\n```",
        "```console\n$ echo a\nb\n```",
        "```console\n$ printf 'a\\nb\\n'\nb\na\n```",
        "```console\n$ echo FAIL\nFAIL\n```",
        "```console\n$ false\n```",
        "```python\nassert False\n```",
        "```c\nint f(void) { return missing; }\n```",
        "```cases\nrelu x=0\n```",
        '```json\n{"format":1,"nodes":[],"outputs":[3]}\n```',
        "```toml file=unused.toml\n```",
        "```toml\n```",
        "```\ntrue\n```",
    ],
)
def test_a_wrong_example_is_named(tmp_path, text):
    assert "page.md:3: " in error_of(tmp_path, text)


def test_a_saved_file_reaches_a_later_transcript(tmp_path):
    text = (
        "```toml file=a.toml\nFAIL a = 1\n```\n\n```console\n$ cat a.toml; false\nFAIL ... 1\n```"
    )
    assert error_of(tmp_path, text) is None


def test_broken_links_and_lost_pages_are_named(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text("[a](docs/a.md#a-cases-folder)\n[b](b.md)\n`ci/gone`\n")
    (tmp_path / "docs/a.md").write_text("# A case's folder\n```sh\n# Code\n```\n[c](#code)\n")
    (tmp_path / "docs/lost.md").write_text("[self](lost.md)\n")
    manual = read_manual(tmp_path)
    problems = [*broken_references(tmp_path, manual), *unreachable_pages(manual)]
    assert [problem.removeprefix(f"{tmp_path}/") for problem in problems] == [
        "README.md:2: there is no b.md",
        "README.md:3: there is no ci/gone",
        "docs/a.md:5: there is no #code",
        "docs/lost.md: no link leads here from the README",
    ]
