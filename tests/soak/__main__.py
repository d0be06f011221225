"""The long tests: `python -m tests.soak`, or one of them as in `python -m tests.soak kills 20`."""

import importlib
import sys
import tempfile
from pathlib import Path

SIZES = {"kills": 2000, "fuzz": 1_000_000, "noise": 1_000_000, "load": 20_000_000}

for name in sys.argv[1:2] or SIZES:
    size = int(sys.argv[2]) if sys.argv[2:] else SIZES[name]
    with tempfile.TemporaryDirectory() as folder:
        print(
            name, importlib.import_module(f"tests.soak.{name}").run(Path(folder), size), flush=True
        )
