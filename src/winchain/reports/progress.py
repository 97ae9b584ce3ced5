"""Works out how far a step is, and how long it will still take, from the counts that Ninja prints."""

import re
from collections import deque

_COUNT = re.compile(rb"(?m)^\s*\[(\d+)/(\d+)\] ")
_SECONDS_CONSIDERED = 600  # large and small files come in runs, so the recent pace says most
_SECONDS_NEEDED = 10


class Progress:
    def __init__(self) -> None:
        self._total = 0
        self._samples: deque[tuple[float, int]] = deque()

    def note(self, lines: bytes, now: float) -> None:
        """Take the last count in some whole lines."""
        counts = _COUNT.findall(lines)
        if not counts:
            return
        done, self._total = map(int, counts[-1])
        if self._samples and done < self._samples[-1][1]:  # Ninja was started again
            self._samples.clear()
        self._samples.append((now, done))
        while len(self._samples) > 2 and self._samples[1][0] < now - _SECONDS_CONSIDERED:
            self._samples.popleft()

    def text(self, now: float) -> str:
        """Return a text such as "898 of 1,798 steps done, about 25 min left". It is empty unless Ninja is at work."""
        if not self._samples or self._samples[-1][1] >= self._total:
            return ""
        (start, first), (_, done) = self._samples[0], self._samples[-1]
        counted = f"{done:,} of {self._total:,} steps done"
        if done == first or now - start < _SECONDS_NEEDED:
            return counted
        return f"{counted}, about {_roughly((self._total - done) * (now - start) / (done - first))} left"


def _roughly(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
