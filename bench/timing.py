"""What the benchmarks share in timing things."""

import subprocess
import sys
import time

from bench.harness.processes import COMMAND


def timed(*arguments):
    """A command's seconds and peak MB, from a small parent: a child inherits its parent's peak."""
    spy = "import resource as r, subprocess as s, sys\n"
    spy += "s.run(sys.argv[1:], check=True, capture_output=True)\n"
    spy += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    began = time.perf_counter()
    peak_kb = subprocess.check_output([sys.executable, "-c", spy, COMMAND, *map(str, arguments)])
    return time.perf_counter() - began, int(peak_kb) / 1000


def cost_ms(job, seconds, clock=time.process_time):
    """Milliseconds a second of audio: the least of three runs, after one to warm up."""
    return side_by_side({"job": (job, seconds)}, rounds=3, clock=clock)["job"]


def side_by_side(jobs, rounds=6, clock=time.process_time):
    """`cost_ms` of each `{name: (job, seconds)}`, in turns: a shared computer's speed drifts."""
    costs = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, (job, seconds) in jobs.items():
            began = clock()
            job()
            costs[name].append(1000 * (clock() - began) / seconds)
    return {name: min(each[1:]) for name, each in costs.items()}
