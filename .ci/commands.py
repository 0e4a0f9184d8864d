"""What the linters share: ways to run a command, and the folder of their cache."""

import os
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "statigrad-lint"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def passes(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0
