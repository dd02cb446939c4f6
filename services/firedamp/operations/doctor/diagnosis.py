"""What a check reports."""

import time
from email.utils import parsedate_to_datetime
from enum import StrEnum
from typing import NamedTuple

import httpx

ClockOffsets = dict[str, float]
"""The seconds by which each other party's clock is ahead of this one."""


class Verdict(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


class Diagnosis(NamedTuple):
    verdict: Verdict
    subject: str
    observation: str
    fix: str | None = None


def ok(subject: str, observation: str) -> Diagnosis:
    return Diagnosis(Verdict.OK, subject, observation)


def warn(subject: str, observation: str, fix: str) -> Diagnosis:
    return Diagnosis(Verdict.WARN, subject, observation, fix)


def fail(subject: str, observation: str, fix: str) -> Diagnosis:
    return Diagnosis(Verdict.FAIL, subject, observation, fix)


def note_clock(clocks: ClockOffsets, party: str, response: httpx.Response) -> None:
    if date := response.headers.get("Date"):
        clocks[party] = parsedate_to_datetime(date).timestamp() - time.time()
