"""Fuzzes the readers and the runtime under AddressSanitizer and UBSan. The corpus is kept for the next campaign."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.seeds import seeds

FOLDER = Path(os.environ["FLATRUN_CACHE"]) / "fuzz"
GRAPHS_OF_TESTS = FOLDER / "graphs_of_tests"
FUZZER = FOLDER / "fuzzer"
LIMITS = ["-max_len=12000", "-len_control=0", "-timeout=30", "-rss_limit_mb=3000", "-malloc_limit_mb=1100"]


def prepare():
    GRAPHS_OF_TESTS.mkdir(parents=True, exist_ok=True)
    where = [f"--test_env=FUZZ_SEEDS={GRAPHS_OF_TESTS}", f"--sandbox_writable_path={GRAPHS_OF_TESTS}"]
    if not any(GRAPHS_OF_TESTS.iterdir()):
        subprocess.run(["bazel", "test", "--nocache_test_results", *where, "//tests:all", "//tests/onnx"], check=True)
    subprocess.run(["bazel", "build", "--config=fuzz", "//tests/fuzz:fuzzer"], check=True)
    FUZZER.unlink(missing_ok=True)
    shutil.copy("bazel-bin/tests/fuzz/fuzzer", FUZZER)


def processor_minutes(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") / 60


def stop_after(process, minutes):
    """Of processor time, so that a busy machine does not shorten a campaign."""
    while process.poll() is None and processor_minutes(process) < minutes:
        time.sleep(1)
    process.send_signal(signal.SIGUSR1)


def fuzz(target, files, minutes):
    """Returns whether nothing was found."""
    corpus = FOLDER / target
    corpus.mkdir(exist_ok=True)
    for index, content in enumerate(files):
        (corpus / f"seed-{index}").write_bytes(content)
    folders = [corpus, GRAPHS_OF_TESTS] if target in ("flatgraph", "graph") else [corpus]
    command = [FUZZER, "-print_final_stats=1", f"-artifact_prefix={corpus}-", *LIMITS, *folders]
    log = corpus.with_suffix(".log")
    with log.open("w") as file, subprocess.Popen(command, env=os.environ | {"FUZZ_TARGET": target}, stderr=file) as run:
        stop_after(run, minutes)
    if run.returncode != 0:
        print(f"{target}: a finding; see {log}", flush=True)
        return False
    text = log.read_text(errors="replace")
    inputs = re.findall(r"number_of_executed_units: (\d+)", text)[-1]
    edges = re.findall(r" cov: (\d+)", text)[-1]
    print(f"{target}: no finding in {inputs} inputs, which reached {edges} edges", flush=True)
    return True


def main():
    files = seeds()
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", choices=list(files), metavar="TARGET", help=", ".join(files))
    parser.add_argument("--minutes", type=float, default=15, help="of processor time, each; default: %(default)s")
    args = parser.parse_args()
    prepare()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(lambda target: fuzz(target, files[target], args.minutes), args.targets or files))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
