"""The method: interleaved runs, the best of three after a warm-up, and every answer checked."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tests.bench.systems import Peer, PeerError, System
from tests.harness.answers import WrongAnswer
from tests.harness.mount import ColfsError

TIMED_ROUNDS = 3
# A peer whose warm-up takes this long, and this many times the other's, is not the faster one.
OUTRUN_SECONDS, OUTRUN_FACTOR = 0.1, 3
ERROR_MAX_CHARACTERS = 200


@dataclass
class Contender:
    """One way of doing a row's work, and what was measured of it."""

    name: str
    system: System
    run: Callable  # gives (seconds, answer)
    warm_up_seconds: float | None = None
    warm_seconds: list = field(default_factory=list)
    cold_seconds: float | None = None
    peak_bytes: int | None = None
    error: str | None = None

    @property
    def best_seconds(self):
        """A wrong answer has no time."""
        return None if self.error else min(self.warm_seconds, default=self.warm_up_seconds)


def race(contenders, check, cold):
    """Measures the contenders and returns them by name. `check` is given a contender's system and
    answer. With `cold`, each system first does the work in a new process with an empty cache."""
    if cold:
        for contender in contenders:
            if contender.name == contender.system.name:
                contender.system.restart_cold()
                contender.system.wait_until_idle()
                contender.cold_seconds, contender.peak_bytes = _run_once(contender, check)

    for contender in contenders:
        contender.warm_up_seconds, _ = _run_once(contender, check)
    _time_rounds([c for c in contenders if not _is_outrun(c, contenders)], check)
    return {contender.name: contender for contender in contenders}


def race_again(contenders, check):
    """Times those of a race anew, leaving its figures as they are."""
    again = [replace(contender, warm_seconds=[]) for contender in contenders.values()]
    _time_rounds([c for c in again if contenders[c.name].warm_seconds], check)
    return {contender.name: contender for contender in again}


def _is_outrun(contender, contenders):
    peers = [c for c in contenders if isinstance(c.system, Peer) and not c.error]
    return contender in peers and contender.warm_up_seconds > max(
        OUTRUN_SECONDS, OUTRUN_FACTOR * min(peer.warm_up_seconds for peer in peers)
    )


def _time_rounds(contenders, check):
    for _ in range(TIMED_ROUNDS):
        for contender in contenders:
            contender.warm_seconds.append(_run_once(contender, check)[0])


def race_briefly(contenders, check, seconds):
    """For long work. All take as many rounds, none of them a mere warm-up, and no round starts
    after `seconds`."""
    deadline = time.monotonic() + seconds
    for _ in range(1 + TIMED_ROUNDS):
        for contender in contenders:
            contender.warm_seconds.append(_run_once(contender, check)[0])
        if time.monotonic() > deadline:
            break
    return {contender.name: contender for contender in contenders}


def first_line(error):
    return str(error).partition("\n")[0][:ERROR_MAX_CHARACTERS]


def _run_once(contender, check):
    """Returns the seconds and the process's peak memory so far."""
    if contender.error:
        return None, None
    try:
        seconds, answer = contender.run()
        peak_bytes = contender.system.peak_bytes()
        check(contender.system, answer)
    except (ColfsError, PeerError, WrongAnswer) as error:
        contender.error = first_line(error)
        return None, None
    contender.system.wait_until_idle()
    return seconds, peak_bytes
