"""usage: jacobi_test.py MPIEXEC TGT JACOBI

Runs the Jacobi example under Open MPI, on this machine's loopback interface alone.
"""

import json
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MPIEXEC, TGT, JACOBI = sys.argv[1:4]
SIZE, STEPS = 30, 40
LOCAL_ONLY = ("--allow-run-as-root --oversubscribe --bind-to none --host localhost:4 "
              "--mca plm isolated --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo "
              "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1").split()


def expected_output() -> str:
    grid = [[100.0 if row == 0 else 0.0] * (SIZE + 2) for row in range(SIZE + 2)]
    for _ in range(STEPS):
        old = [row.copy() for row in grid]
        for y in range(1, SIZE + 1):
            for x in range(1, SIZE + 1):
                grid[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4
    bits = sum(struct.unpack("Q", struct.pack("d", each))[0] for row in grid[1:-1] for each in row)
    return f"{STEPS} steps on {SIZE} rows: checksum {bits % 2**64:016x}\n"


class Jacobi(unittest.TestCase):
    def solve(self, ranks: int, *options: str) -> None:
        run = subprocess.run([MPIEXEC, *LOCAL_ONLY, "-n", str(ranks), TGT, "run", "--bind-rank",
                              *options, "--", JACOBI, str(SIZE), str(STEPS)], text=True,
                             env={**os.environ, "TGT_HOST_DEVICES": "4"}, capture_output=True)
        self.assertEqual((run.returncode, run.stdout), (0, expected_output()), run.stderr)
        self.assertNotIn("libtarget:", run.stderr)

    def test_one_rank(self) -> None:
        self.solve(1)

    def test_two_ranks_under_the_checker(self) -> None:
        self.solve(2, "--check")

    def test_four_ranks_with_traces(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.solve(4, "--trace", f"{folder}/%r.json")
        for rank in range(4):
            trace = json.loads((folder / f"{rank}.json").read_text())["traceEvents"]
            work = [each for each in trace if each["ph"] == "X"]
            self.assertEqual({(each["pid"], each["args"]["device"]) for each in work},
                             {(rank + 1, f"host device {rank}")})
            streams = [each["tid"] for each in trace if "stream" in each["args"].get("name", "")]
            tracks = [each["tid"] for each in work if each["name"] == "relax"]
            self.assertEqual([tracks.count(each) for each in streams], [STEPS, STEPS])


unittest.main(argv=sys.argv[:1])
