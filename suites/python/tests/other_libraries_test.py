"""Kernels in NumPy, JAX and Triton. Each runs in a process of its own, for what it imports."""

import subprocess
import sys
import textwrap


def run(tmp_path, source):
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(source))
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_numpy_needs_no_pytorch(tmp_path):
    run(
        tmp_path,
        """
        import sys
        sys.modules["torch"] = None
        import numpy as np, opcert
        del sys.modules["torch"]

        def softmax(x):
            e = np.exp(x.astype(np.float32) - x.max(-1, keepdims=True))
            return (e / e.sum(-1, keepdims=True)).astype(x.dtype)

        report = opcert.check(softmax, "softmax", {"x": "T[m, n]"})
        assert report.conforms, report
        assert not opcert.check(np.empty_like, "softmax", (np.ones((3, 4), np.float32),)).conforms
        assert "torch" not in sys.modules
        """,
    )


def test_jax(tmp_path):
    run(
        tmp_path,
        """
        import jax, jax.numpy as jnp, opcert, torch

        def reference(x, bias):
            return torch.nn.functional.gelu(x + bias)

        examples = (jnp.ones((3, 40)), jnp.ones(40))
        for approximate in (False, True):
            kernel = lambda x, bias: jax.nn.gelu(x + bias, approximate)
            report = opcert.check(kernel, reference, examples, cases=20)
            assert report.conforms != approximate, report
        x = jnp.linspace(-2, 2, 50, dtype=jnp.bfloat16)
        opcert.assert_conforms(x * x, torch.square, x)
        """,
    )


def test_triton_in_its_interpreter(tmp_path):
    run(
        tmp_path,
        """
        import os
        os.environ["TRITON_INTERPRET"] = "1"
        import opcert, torch, triton, triton.language as tl
        from opcert_checker.standalone import pickling

        @triton.jit
        def add(x, y, out, n, MASKED: tl.constexpr):
            i = tl.program_id(0) * 256 + tl.arange(0, 256)
            total = tl.load(x + i, i < n) + tl.load(y + i, i < n)
            tl.store(out + i, total, i < n if MASKED else None)

        def kernel(x, y, masked):
            out = torch.empty_like(x)
            add[(triton.cdiv(x.numel(), 256),)](x, y, out, x.numel(), masked)
            return out

        def check(kernel, masked):
            inputs = {"x": "f32[n]", "y": "f32[n]", "masked": masked}
            return opcert.check(kernel, lambda x, y, masked: x + y, inputs, cases=40)

        assert check(pickling.loads(pickling.dumps(kernel)), True).conforms
        assert "wrote past the end" in check(kernel, False).failures[0].message
        """,
    )
