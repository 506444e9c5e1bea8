import signal

import pytest

from opcert.ports.quarantine import in_child


def test_a_fault_in_the_child_is_not_the_workers_to_explain():
    previous = signal.signal(signal.SIGSEGV, lambda *_: None)
    try:
        assert in_child(lambda: 7) == 7
        with pytest.raises(RuntimeError, match="the engine died: Segmentation fault"):
            in_child(lambda: signal.raise_signal(signal.SIGSEGV))
    finally:
        signal.signal(signal.SIGSEGV, previous)
