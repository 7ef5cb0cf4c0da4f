"""Runs Python in a new process, for what happens once in a process's life."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

TESTS = Path(__file__).parents[1]


def run_process(*arguments, **environment):
    path = os.pathsep.join(filter(None, (str(TESTS.parent), str(TESTS), os.environ.get("PYTHONPATH"))))
    variables = {
        **os.environ,
        "PYTHONPATH": path,
        **{name: str(value) for name, value in environment.items()},
    }
    return subprocess.run(
        [sys.executable, *arguments], env=variables, capture_output=True, text=True, timeout=300
    )


def output_of(source, **environment):
    """What the source prints. It must succeed."""
    result = run_process("-c", textwrap.dedent(source), **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
