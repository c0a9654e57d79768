"""The plugin's own threads must neither block the gateway nor crash it."""

import subprocess
import sys
import threading
from contextlib import nullcontext

from hermes_belay.host.money.ledger import Ledger
from hermes_belay.host.request import Requests
from hermes_belay.host.thread.board import Board
from hermes_belay.store.requests import RequestRow
from hermes_belay.store.writer import Store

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


def test_the_board_takes_messages_while_it_waits_for_a_request(tmp_path):
    """A turn calls the board with its request's lock held, so the other order would freeze the gateway."""
    store, loops, could_hear = Store(tmp_path, lambda _: None), [], []
    requests = Requests(store, Ledger(store))
    board = Board(requests, lambda _, loop: loops.append(loop), lambda _: nullcontext())
    request = requests.of(RequestRow("r", "default", "slack", "s", "key", 0, 0, "{}"))

    class AwaitedLock(nullcontext):
        def __enter__(self):
            (gateway := threading.Thread(target=board.heard, args=["other", "2.0"], daemon=True)).start()
            gateway.join(10)
            could_hear.append(not gateway.is_alive())

    request.lock = AwaitedLock()
    board.heard("key", "1.0")
    board.turn_began(request, opens=True)
    loops[0]()

    assert request.row.message_ts == "1.0"
    assert set(could_hear) == {True}
