"""A device's own words for gas and for a fault, and the channels that they become.

A name cannot tell a flag from a reading: `gas` is either. So a flag or a word in a channel that
is named like a gas also gives a channel whose name leaves no doubt, such as `gas_alarm`.
"""

from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache

from firedamp.domain.channels import Role, meaning_of
from firedamp.domain.setpoints import ALARM, WARNING
from firedamp.domain.text import simplified
from firedamp.domain.vocabulary import SENSES, Sense, words_in
from firedamp_schemas.names import MAX_NAME_LENGTH

SWITCH_STATES = {"true": 1.0, "on": 1.0, "yes": 1.0, "false": 0.0, "off": 0.0, "no": 0.0}
_GAS_STATES = {
    word: level
    for level, words in {
        0.0: "none normal ok good safe clear idle inactive nogas noalarm noleak notdetected",
        WARNING: "mild medium moderate warn warning prealarm lowalarm alarmlow alarm1",
        ALARM: (
            "heavy high alarm alert highalarm alarmhigh alarm2 detected gas gasdetected gasalarm "
            "leak gasleak leakage danger dangerous unsafe critical emergency abnormal overrange "
            "triggered evacuate"
        ),
    }.items()
    for word in words.split()
}
_FAULT_STEMS = ("fault", "err", "fail", "trouble", "malfunction", "broken", "endoflife", "expired")
_OUT_OF_RANGE = {"over", "overrange", "overload", "overscale", "outofrange", "saturated", "ol"}
_SOUND = {"success", "passed", "completed", "ready", "running", "measuring", "online", "warmup"}
_ALL_CLEAR = {"ok", "okay", "normal", "safe", "clear", "good"}
_NO_VALUE = {"null", "nan", "na"}
_NO_VERDICT = {"test", "testing", "unknown", "unavailable", "warmup", "preheat", "polarizing"}


class _Field(Enum):
    """What a field's words are about."""

    VERDICT = auto()
    FAULT = auto()
    GAS = auto()
    """`gas` or `carbon_monoxide`: a flag, a word or a reading."""
    ALL_CLEAR = auto()
    """`gas_ok` or `co_safe`: a flag that is false when there is gas."""
    GAS_STATE = auto()
    """`co_state`, where a flag may as well mean that the sensor is switched on."""
    READING = auto()
    """`h2s_ppm`, in which a word can only stand for a fault."""
    ALARM = auto()
    """`alarm`, which is about gas only on a device that measures gas."""
    STATE = auto()
    HEALTH = auto()


@lru_cache(maxsize=16_384)
def _field_of(channel: str) -> _Field | None:
    meaning = meaning_of(channel)
    words = [word for word in words_in(channel) if not word.isdigit()]
    if meaning.role in {Role.VERDICT, Role.FAULT}:
        return _Field.VERDICT if meaning.role is Role.VERDICT else _Field.FAULT
    if meaning.role.learned:
        is_plain = meaning.role is Role.GAS and not (meaning.unit or meaning.raw)
        if is_plain and words[1:] and words[-1] in _ALL_CLEAR and _names_gas(words[-2]):
            return _Field.ALL_CLEAR
        return _Field.GAS if is_plain and _ends_in_gas(words) else _Field.READING
    if words[-1:] in (["operation"], ["health"], ["selftest"]) or words[-2:] == [
        "selftest",
        "result",
    ]:
        return _Field.HEALTH
    subject = [
        word
        for word in words_in(channel.rpartition(".")[2])
        if not (word.isdigit() or word in {"status", "state", "active", "sensor", "device"})
    ]
    if subject in (["alarm"], ["alert"], ["low", "alarm"], ["high", "alarm"]):
        return _Field.ALARM
    if words[-1:] not in (["status"], ["state"]):
        return None
    if meaning_of(" ".join(subject)).role.learned:
        return _Field.GAS_STATE
    return None if subject else _Field.STATE


def _ends_in_gas(words: list[str]) -> bool:
    """As `kitchen_gas` and `gas_detector` do, but not `gas_ok`, `no_gas` or `enable_gas`."""
    *before, last = words[:-1] if words[-1] in {"detector", "detection", "presence"} else words
    return _names_gas(last) and before[-1:] not in (["no"], ["enable"], ["use"])


def _names_gas(word: str) -> bool:
    return not SENSES.get(word, frozenset()).isdisjoint({Sense.GAS, Sense.SOME_GAS})


@lru_cache(maxsize=16_384)
def is_status(channel: str) -> bool:
    return _field_of(channel) in {_Field.ALARM, _Field.STATE, _Field.HEALTH, _Field.GAS_STATE}


def says_nothing(channel: str, word: str) -> bool:
    """Whether a word hides no reading.

    That holds for `preheat`, and for any word in a field for a state.
    """
    return is_status(channel) or simplified(word[:MAX_NAME_LENGTH]) in _NO_VERDICT


def fault_channel(channel: str) -> str:
    return _suffixed(channel, "_fault")


def own_reports(channel: str, sent: object, *, beside_gas: bool) -> dict[str, float]:
    """The verdict and fault channels for a flag or a word; none if it says nothing of either."""
    if (field := _field_of(channel)) is None:
        return {}
    return dict(_reports(field, channel, str(sent)[:MAX_NAME_LENGTH], beside_gas))


@lru_cache(maxsize=4096)
def _reports(field: _Field, channel: str, sent: str, beside_gas: bool) -> Mapping[str, float]:
    word = simplified(sent)
    if sent == "None" or not word or word[0].isdigit():  # The word `None` stands for a failed read.
        return {}
    if field in {_Field.ALARM, _Field.STATE, _Field.HEALTH} and not beside_gas:
        return {}
    says_gas = field in {_Field.GAS, _Field.ALL_CLEAR, _Field.GAS_STATE}
    suffix = "_alarm" if says_gas else "_gas_alarm"
    alarm = channel if field is _Field.VERDICT else _suffixed(channel, suffix)
    # An active alarm is gas, but an active status may only mean that the device is on.
    if word == "active" and words_in(channel)[-1:] == ("alarm",):
        word = "alarm"
    if word in SWITCH_STATES:
        if field is _Field.FAULT:
            return {channel: SWITCH_STATES[word]}
        if field is _Field.ALL_CLEAR:
            return {alarm: 1 - SWITCH_STATES[word]}
        is_flag = field in {_Field.VERDICT, _Field.GAS, _Field.ALARM}
        return {alarm: SWITCH_STATES[word]} if is_flag else {}

    level = _level(field, word)
    is_fault = any(stem in word for stem in _FAULT_STEMS) and not word.startswith("no")
    if field is _Field.FAULT:
        is_sound = level == 0 or word.startswith("no") or word in _SOUND | _NO_VALUE
        return {} if word in _NO_VERDICT else {channel: float(not is_sound)}
    if is_fault or _may_hide_gas(field, word):
        return {fault_channel(channel): ALARM}
    if field is _Field.READING:
        return {}
    if level is None or field is _Field.HEALTH:
        return {fault_channel(channel): 0.0} if level == 0 or word in _SOUND else {}
    return {alarm: level, fault_channel(channel): 0.0}


def standing_reports(values: Mapping[str, float]) -> dict[str, float]:
    """The verdicts that say gas, and the faults that stand."""
    return {
        channel: value
        for channel, value in values.items()
        if value > 0 and meaning_of(channel).role in {Role.VERDICT, Role.FAULT}
    }


def _may_hide_gas(field: _Field, word: str) -> bool:
    """A verdict that is not understood, or a word for too much in place of a reading."""
    is_unknown = _level(field, word) is None
    if field is _Field.VERDICT:
        return is_unknown and word not in _SOUND | _NO_VERDICT | _NO_VALUE
    return word in _OUT_OF_RANGE and (field is _Field.READING or is_unknown)


def _level(field: _Field, word: str) -> float | None:
    if word == "low":  # The word may mean little gas, or the low alarm.
        return WARNING if field in {_Field.VERDICT, _Field.ALARM} else 0.0
    if field is _Field.STATE and word in _SOUND:
        return None if word in _NO_VERDICT or word == "online" else 0.0
    return _GAS_STATES.get(word)


def _suffixed(channel: str, suffix: str) -> str:
    return channel[: MAX_NAME_LENGTH - len(suffix)] + suffix
