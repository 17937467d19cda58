"""The method: interleaved runs, the best of three after a warm-up, and every answer checked."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.bench.systems import PeerError, System
from tests.harness.answers import WrongAnswer
from tests.harness.mount import ColfsError

TIMED_ROUNDS = 3


@dataclass
class Contender:
    """One way of doing a row's work, and what was measured of it."""

    name: str
    system: System
    run: Callable  # gives (seconds, answer)
    warm_seconds: list = field(default_factory=list)
    cold_seconds: float | None = None
    peak_bytes: int | None = None
    error: str | None = None

    @property
    def best_seconds(self):
        """A wrong answer has no time."""
        return None if self.error else min(self.warm_seconds)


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
        _run_once(contender, check)
    for _ in range(TIMED_ROUNDS):
        for contender in contenders:
            contender.warm_seconds.append(_run_once(contender, check)[0])
    return {contender.name: contender for contender in contenders}


def _run_once(contender, check):
    """Returns the seconds and the process's peak memory so far."""
    if contender.error:
        return None, None
    try:
        seconds, answer = contender.run()
        peak_bytes = contender.system.peak_bytes()
        check(contender.system, answer)
    except (ColfsError, PeerError, WrongAnswer) as error:
        contender.error = str(error).partition("\n")[0]
        return None, None
    contender.system.wait_until_idle()
    return seconds, peak_bytes
