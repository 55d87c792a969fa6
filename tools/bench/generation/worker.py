"""python -m generation.worker JOB: keeps an engine loaded, as the workers of workers.py do.

JOB is the JSON of a driver's name, its arguments and a prompt. The first reply's value is time.monotonic() at the first
token. Memory is that of the whole process, which has Python and NumPy whatever the engine.

    read(prompt, ...)              starts a new text; the seconds until its first token
    write(count)                   the seconds for so many more tokens
    save(path)                     writes the tokens that followed the prompt
    perplexity(text, one_by_one)   loops that carry the cache only
"""

from __future__ import annotations

import ctypes
import json
import mmap
import re
import sys
import time
from pathlib import Path

import numpy as np
from harness import memory_mb

from generation.decoding import perplexity
from generation.engines import DRIVERS

UNNAMED_MAPPING = re.compile(r"^(\w+)-(\w+) .* \(deleted\)\n(?:.*\n)*?Rss: +(\d+)", re.MULTILINE)


def copied_mb() -> float:
    """The pages of the process's unnamed files that are in memory, but not counted as its own."""
    kilobytes = 0
    for first, last, resident in UNNAMED_MAPPING.findall(Path("/proc/self/smaps").read_text()):
        start, size = int(first, 16), int(last, 16) - int(first, 16)
        in_memory = np.zeros(size // mmap.PAGESIZE, np.uint8)
        if ctypes.CDLL(None).mincore(ctypes.c_void_p(start), ctypes.c_size_t(size), in_memory.ctypes) != 0:
            raise OSError("mincore failed")
        kilobytes += int(np.count_nonzero(in_memory & 1)) * mmap.PAGESIZE // 1024 - int(resident)
    return kilobytes / 1024


def reply(value: float) -> None:
    memory = {"resident_mb": memory_mb("VmRSS"), "peak_mb": memory_mb("VmHWM"), "copied_mb": copied_mb()}
    print(json.dumps({"value": value, **memory}), flush=True)


def main() -> None:
    job = json.loads(sys.argv[1])
    engine = DRIVERS[job["driver"]](Path(job["file"]), job["threads"], job["capacity"], **job["settings"])
    stream = engine.generate(job["prompt"])
    answer = [next(stream)]
    reply(time.monotonic())

    for line in sys.stdin:
        request, start = json.loads(line), time.perf_counter()
        match request.pop("what"):
            case "read":
                stream = engine.generate(**request)
                answer = [next(stream)]
                reply(time.perf_counter() - start)
            case "write":
                answer += [next(stream) for _ in range(request["count"])]
                reply(time.perf_counter() - start)
            case "save":
                np.savez(request["path"], tokens=answer)
                reply(0)
            case "perplexity":
                engine.reset()
                reply(perplexity(engine.logits, **request))
            case unknown:
                raise ValueError(f"unknown request {unknown}")


if __name__ == "__main__":
    main()
