import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import flatrun
from tests.python.support import DIGITS, ENDLESS, script_output

PATIENCE = 60  # seconds, after which a run that was not stopped fails its test


class Watched(threading.Event):
    """Tells when a run is under way: the first question comes before it starts, and the others from inside."""

    def __init__(self):
        super().__init__()
        self.questions = 0
        self.running = threading.Event()

    def is_set(self):
        self.questions += 1
        if self.questions > 1:
            self.running.set()
        return super().is_set()


def test_threads_share_a_model(digits):
    images = np.random.default_rng(0).uniform(0, 16, (30, 8, 8)).astype(np.float32)
    expected = digits.run({"image": images})["probabilities"]
    sizes = [1 + call % 30 for call in range(600)]
    with ThreadPoolExecutor(16) as pool:
        for size, found in zip(sizes, pool.map(lambda size: digits.run({"image": images[:size]}), sizes), strict=True):
            np.testing.assert_allclose(found["probabilities"], expected[:size], atol=1e-5)


def test_a_timeout_ends_a_loop(loop):
    with pytest.raises(TimeoutError):
        loop.run(ENDLESS, timeout=0.02)
    assert loop.run({"n": 3}, timeout=PATIENCE) == {"count": 3}


def test_another_thread_cancels_a_loop_and_no_other_run(loop):
    cancel = Watched()
    with ThreadPoolExecutor() as pool:
        run = pool.submit(loop.run, ENDLESS, timeout=PATIENCE, cancel=cancel)
        assert cancel.running.wait(PATIENCE)
        assert loop.run({"n": 3}, cancel=threading.Event()) == {"count": 3}
        cancel.set()
        assert isinstance(run.exception(), flatrun.CancelledError)


def test_an_event_that_is_set_lets_nothing_run(digits):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(flatrun.CancelledError):
        digits.warm_up(cancel=cancel)


def test_what_an_event_raises_is_passed_on(loop):
    class Broken(Watched):
        def is_set(self):
            return super().is_set() or 1 // (self.questions - 2) > 0

    with pytest.raises(ZeroDivisionError):
        loop.run(ENDLESS, timeout=PATIENCE, cancel=Broken())


def test_ctrl_c_ends_a_loop(loop):
    """The timer's thread can only send the signal if the run has released the GIL."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt) as caught:
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        loop.run(ENDLESS, timeout=PATIENCE)
    signal.signal(signal.SIGINT, previous)
    assert caught.value.__context__ is None
    assert loop.run({"n": 3}) == {"count": 3}


def test_a_signal_handler_that_returns_lets_the_run_go_on(loop):
    cancel = threading.Event()
    previous = signal.signal(signal.SIGALRM, lambda *_: loop.run({"n": 2}) == {"count": 2} and cancel.set())
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(flatrun.CancelledError):
        loop.run(ENDLESS, timeout=PATIENCE, cancel=cancel)
    signal.signal(signal.SIGALRM, previous)


def test_the_interpreter_exits_with_daemon_threads_at_work(samediff_files):
    script = f"""
        import threading, time
        import numpy as np
        import flatrun

        def slowly(node, inputs):
            time.sleep(0.001)
            return inputs

        loop, digits = flatrun.load("loop.fb"), flatrun.load("{DIGITS}")
        custom = flatrun.load("copy.fb", custom_ops=[flatrun.CustomOp("copy", lambda node, types: types, slowly)])
        jobs = [
            lambda: loop.run({ENDLESS}),
            lambda: loop.run({ENDLESS}, cancel=threading.Event()),
            lambda: digits.run(dict(image=np.ones((500, 8, 8)).transpose(0, 2, 1))),
            lambda: custom.run(dict(x=[1])),
            lambda: flatrun.load("{DIGITS}").warm_up(),
            lambda: flatrun.evaluate("softmax", [1.0, 2.0]),
        ]
        started = threading.Barrier(len(jobs) + 1)

        def repeat(job):
            started.wait()
            while True:
                job()

        for job in jobs:
            threading.Thread(target=repeat, args=[job], daemon=True).start()
        started.wait()
        time.sleep(0.1)
        print("done")
    """
    for _ in range(5):
        assert script_output(script) == "done\n"


def test_loading_and_running_leak_nothing():
    def resident_bytes_after(cycles):
        for _ in range(cycles):
            model = flatrun.load(file)
            for _ in range(20):
                model.run({"image": image})
                model.run({"image": image.tolist()}, ["digit"], out={"logits": logits}, cancel=threading.Event())
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    file, image, logits = DIGITS.read_bytes(), np.ones((1, 8, 8), np.float32), np.empty((1, 10), np.float32)
    before = resident_bytes_after(100)
    assert resident_bytes_after(1000) - before < 500_000  # one small object for each run would be more
