"""The plugin's own threads must not crash the gateway."""

import subprocess
import sys

# Each collection lets the other thread run, in the middle of whatever set the collection off.
WATCH_A_BUSY_THREAD = """
import gc, queue, sys, threading, time
from hermes_belay.host.private import is_running

class Garbage:
    def __init__(self): self.cycle = self
    def __del__(self): time.sleep(0)

def deeper(depth):
    return [deeper(depth - 1) for _ in "x"] if depth % 3 else wider(depth)

def wider(depth):
    a = b = c = d = e = f = 1.5
    return deeper(depth - 1) if depth else time.sleep(0)

def loop():
    frames.put(sys._getframe())
    while not stop.is_set():
        for depth in range(40):
            deeper(depth)

gc.set_threshold(20)
sys.setswitchinterval(1e-5)
frames, stop = queue.Queue(), threading.Event()
(thread := threading.Thread(target=loop, daemon=True)).start()
frame = frames.get()
for _ in range(5000):
    Garbage()
    assert is_running(frame)
stop.set()
thread.join()
assert not is_running(frame)
"""


def test_watching_a_turns_thread_does_not_crash_the_interpreter():
    done = subprocess.run([sys.executable, "-c", WATCH_A_BUSY_THREAD], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
