"""For engines that read only from paths."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def memory_file(content: bytes = b"") -> Iterator[str]:
    """The path of a file that not even a crash leaves behind."""
    descriptor = os.memfd_create("opcert")
    try:
        path = f"/proc/self/fd/{descriptor}"
        Path(path).write_bytes(content)
        yield path
    finally:
        os.close(descriptor)
