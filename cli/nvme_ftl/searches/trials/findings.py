# SPDX-License-Identifier: MIT
"""What every search has to say of its attempts, for the command line, the API and JUnit."""

import abc
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from ...results.checks.verdict import Verdict


class Attempt(Protocol):
    failure: str | None  # why the check failed

    @property
    def name(self) -> str: ...

    @property
    def flags(self) -> list[str]:
        """The flags that repeat this attempt."""

    @property
    def drive(self) -> int:
        """The index of the drive among whose flags those belong."""

    def as_json(self) -> dict[str, Any]: ...

    def story(self) -> str:
        """Describes a failed attempt."""


_Attempt = TypeVar("_Attempt", bound=Attempt)


@dataclass
class Findings(abc.ABC, Generic[_Attempt]):
    planned: int
    attempts: list[_Attempt] = field(default_factory=list)
    is_interrupted: bool = False

    @property
    def failures(self) -> list[_Attempt]:
        return [attempt for attempt in self.attempts if attempt.failure]

    def as_verdicts(self, command: str) -> list[Verdict]:
        verdicts = [
            Verdict(command, each.name, not each.failure, each.story() if each.failure else "")
            for each in self.attempts
        ]
        return verdicts + [Verdict("run", "run", False, "interrupted")] * self.is_interrupted

    @abc.abstractmethod
    def as_json(self) -> dict[str, Any]: ...

    @abc.abstractmethod
    def summary(self) -> str: ...
