"""Fails if a file in preload/ includes one from a layer above or beside its own."""

import re
import sys
from pathlib import Path

LEVELS = {"base": 0, "profile": 1, "engine": 2, "unwind": 2, "output": 2, "recorder": 3, "hooks": 4}

faults = [
    f"{path}: includes {layer}/"
    for path in sorted(Path("preload").glob("*/*.[ch]"))
    for layer in re.findall(r'#include "(\w+)/', path.read_text())
    if layer != path.parent.name and LEVELS[layer] >= LEVELS[path.parent.name]
]
sys.exit("\n".join(faults) or None)
