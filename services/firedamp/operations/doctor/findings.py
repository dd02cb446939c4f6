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


class Finding(NamedTuple):
    verdict: Verdict
    subject: str
    observation: str
    fix: str | None = None


def ok(subject: str, observation: str) -> Finding:
    return Finding(Verdict.OK, subject, observation)


def warn(subject: str, observation: str, fix: str) -> Finding:
    return Finding(Verdict.WARN, subject, observation, fix)


def fail(subject: str, observation: str, fix: str) -> Finding:
    return Finding(Verdict.FAIL, subject, observation, fix)


def note_clock(clocks: ClockOffsets, party: str, response: httpx.Response) -> None:
    if date := response.headers.get("Date"):
        clocks[party] = parsedate_to_datetime(date).timestamp() - time.time()
