#!/usr/bin/env python3
"""Times whole runs of cost.c under each tool, turn by turn, and prints the best of each."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

ROUNDS = 15


def time_run(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main(tgt: str, folder: str) -> None:
    program = f"{folder}/cost"
    subprocess.run(["clang-22", "-g", "-O2", "-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu",
                    Path(__file__).with_suffix(".c"), "-o", program], check=True)
    tools: list[list[str]] = [[], ["--profile"], ["--trace", f"{folder}/trace.json"], ["--check"]]
    for data in ("resident", "copied"):
        rounds = [[time_run([tgt, "run", *tool, "--", program, data]) for tool in tools]
                  for _ in range(ROUNDS)]
        plain, *others = [min(times[i] for times in rounds) for i in range(len(tools))]
        ratios = (f"{tool[0]} {best / plain:.3f}" for tool, best in zip(tools[1:], others))
        print(f"{data}: {plain * 1000:.0f} ms;", ", ".join(ratios))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tgt", help="the command to measure, like build/bin/tgt")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    main(arguments.tgt, scratch)
