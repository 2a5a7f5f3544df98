"""Usage: ghidriff_matches.py FOLDER RESULT NEW OLD...

Writes the functions that ghidriff matches between each OLD and NEW, and how long that takes it
after analysis. Its report, which takes longer still, is not made.
"""

import json
import os
import sys
import time
from pathlib import Path

from ghidriff import GhidraDiffEngine, VersionTrackingDiff
from ghidriff.parser import get_parser


def cpu_seconds():
    """Of this process, which holds the JVM, and of the decompilers that have ended."""
    return sum(os.times()[:4])


folder, result, new, *olds = map(Path, sys.argv[1:])
parser = get_parser()
GhidraDiffEngine.add_ghidra_args_to_parser(parser)
engine = VersionTrackingDiff(
    args=parser.parse_args([str(olds[0]), str(new)]),
    threaded=True,
    no_symbols=True,
    engine_log_path=folder / "ghidriff.log",
)
engine.setup_project([new, *olds], folder, new.name, folder / "symbols", folder / "packed")
engine.analyze_project()

found = {}
for old in olds:
    names = [engine.gen_proj_bin_name_from_path(path) for path in (old, new)]
    programs = [engine.project.openProgram("/", name, True) for name in names]
    start, cpu_start = time.monotonic(), cpu_seconds()
    engine.setup_decompliers(*programs)
    _, matched, _ = engine.find_matches(*programs)
    seconds = time.monotonic() - start
    pairs = [[a.address.offset, b.address.offset] for a, b, _ in matched if not a.external]
    engine.shutdown_decompilers(*programs)
    cpu = cpu_seconds() - cpu_start
    found[old.name] = {"seconds": seconds, "cpu_seconds": cpu, "pairs": pairs}
    for program in programs:
        engine.project.close(program)
    engine.esym_memo.clear()
result.write_text(json.dumps(found))
