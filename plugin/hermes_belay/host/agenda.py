"""The requests that upkeep has to look at."""

import threading

from .request import LiveRequest


class Agenda:
    def __init__(self) -> None:
        self.mark = 0
        """It grows with every addition."""
        self._lock = threading.Lock()
        self._woken = threading.Event()
        self._requests: dict[str, tuple[LiveRequest, int]] = {}

    def add(self, request: LiveRequest) -> None:
        if request.row.origin:
            with self._lock:
                self.mark += 1
                self._requests[request.id] = request, self.mark
            self.wake()

    def drop(self, request: LiveRequest, mark: int) -> bool:
        """One that was added again after `mark` stays."""
        with self._lock:
            if is_unchanged := self._requests[request.id][1] <= mark:
                del self._requests[request.id]
        return is_unchanged

    def requests(self) -> list[LiveRequest]:
        with self._lock:
            return [request for request, _ in self._requests.values()]

    def wake(self) -> None:
        self._woken.set()

    def wait(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self._woken.clear()
