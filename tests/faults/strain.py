"""Runs `kglink` commands under strain. Each is forked from this process, so it starts at once.

A line of JSON on standard input orders a run, and one on standard output reports its end.
"""

import json
import os
import resource
import sys
import traceback
from importlib import import_module
from itertools import count

import psutil

from kglink.cli import main

PRELOADED = (
    "pandas",
    "kg_loaders.remote.pull",
    "kglink.evaluation.evaluate",
    "kglink.cli.inputs",
    "kglink.rankers.prior",
    "kglink.rankers.default.ranker",
)
STEPS = {"open", "write", "writerow", "flush", "fsync", "replace", "rename", "unlink", "put"}


def run(arguments, folder, kill_at=None, signal=9, room=None, megabytes=None, seconds=60):
    """A step is a call that touches a file. `room` is the size at which a file can grow no more."""
    steps = count()

    def watch(frame, event, function):
        if event != "c_call" or function.__name__ not in STEPS:
            return
        is_import = "importlib" in frame.f_code.co_filename  # which writes only the first time
        if not (is_import or isinstance(function.__self__, str)) and next(steps) == kill_at:
            os.kill(os.getpid(), signal)

    os.chdir(folder)
    os.environ["KGLINK_CACHE"] = f"{folder}/cache"
    memory = megabytes and psutil.Process().memory_info().vms + (megabytes << 20)
    caps = {resource.RLIMIT_FSIZE: room, resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: seconds}
    for kind, cap in caps.items():
        if cap is not None:
            resource.setrlimit(kind, (cap, cap))
    sys.setprofile(None if kill_at is None else watch)
    try:
        main(arguments)
    except SystemExit as exit:
        return exit.code, next(steps)
    except BaseException:
        traceback.print_exc()
        return 99, next(steps)


if __name__ == "__main__":
    for module in PRELOADED:
        import_module(module)
    for order in iter(sys.stdin.readline, ""):
        reader, writer = os.pipe()
        if not os.fork():
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(writer, 2)
            status, steps = run(**json.loads(order))
            print(f"\0{steps}", end="", file=sys.stderr, flush=True)
            os._exit(status)
        os.close(writer)
        with os.fdopen(reader) as pipe:  # it closes when the run's own children have ended too
            error, _, steps = pipe.read().partition("\0")
        status = os.waitstatus_to_exitcode(os.wait()[1])
        print(json.dumps({"status": status, "error": error, "steps": steps}), flush=True)
