"""Learned state is read by field name, so a change of layout loses only what it takes away."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firedamp.alarms import snapshot
from firedamp.detection import saved
from firedamp.detection.layouts import copy_fields, layout_of, row_of, type_of
from support.detection import Bench

HOUR = 3600
PAIR = [("low", "<f8"), ("high", "<i4")]
FORMS = ["?", "<i4", "<f8", ("<f4", (2, 3)), PAIR, (PAIR, (2,))]


@given(st.lists(st.sampled_from(FORMS), min_size=2, max_size=8), st.randoms(), st.booleans())
def test_fields_are_found_by_name_wherever_they_lie(forms, random, aligned):
    fields = [(f"field{number}", form) for number, form in enumerate(forms)]
    old = np.zeros(1, fields)
    for number, (name, _) in enumerate(fields):
        old[name] = number + 1
    kept = random.sample(fields, len(fields) - 1)
    new = np.zeros(1, np.dtype([("added", "<f8"), *kept], align=aligned))
    new["added"] = 0.5
    copy_fields(old.view(type_of(layout_of(old.dtype))), new)
    assert new["added"] == 0.5
    assert all(np.array_equal(new[name], old[name]) for name, _ in kept)


def test_a_field_is_converted_to_a_new_type_but_not_to_a_new_shape():
    new = np.zeros(1, [("count", "<f8"), ("window", "<f8", 3)])
    copy_fields(row_of({"count": 7, "window": [1.0, 2.0]}), new)
    assert (new["count"].tolist(), new["window"].tolist()) == ([7.0], [[0, 0, 0]])


@pytest.fixture
def leaking():
    bench = Bench()
    bench.hold(HOUR)
    bench.hold(60, 200)
    return bench


def saved_device(bench):
    """The key, the memory, what was learned, and the parts of the bench's one channel."""
    key = str(bench.state().key)
    memory, learned = snapshot.unpack_device(key, dict(bench.panel.snapshot())[key])
    return key, memory, learned, learned.channels["gas"].parts


def values_of(parts):
    return {
        (part, path): row[path].tobytes() for part, row in parts.items() for path in row.dtype.names
    }


def test_adding_removing_and_reordering_a_learned_field_loses_nothing_else(leaking):
    before, alarms = leaking.state(), leaking.panel.alarms()
    key, memory, learned, parts = saved_device(leaking)
    values = values_of(parts)
    latest = np.float64(before.channels["gas"].value).tobytes()
    added = next(place for place, value in values.items() if value == latest)
    for part, row in parts.items():  # As an earlier version would have had them.
        fields = {path: row[path][0] for path in row.dtype.names[::-1] if (part, path) != added}
        parts[part] = row_of({"since_removed": [1.5, 2.5], **fields})

    leaking.panel.restore(key, snapshot.pack(snapshot.DEVICE, memory, learned))

    restored = values_of(saved_device(leaking)[3])
    assert restored.pop(added) != values.pop(added)
    assert restored == values
    assert leaking.panel.alarms() == alarms
    assert leaking.state().alarms == before.alarms == ["leak"]


def test_steps_run_once_on_what_an_earlier_version_saved(leaking, monkeypatch):
    key, memory, learned, _ = saved_device(leaking)
    record = snapshot.pack(snapshot.DEVICE, memory, learned)

    def lengthen(learned):
        learned.clock += 10

    def count(fields):
        fields["marks_made"] += 1

    monkeypatch.setattr(saved, "STEPS", [*saved.STEPS, lengthen])
    steps = [*snapshot.DEVICE.steps, count]
    monkeypatch.setattr(snapshot, "DEVICE", snapshot.Form(snapshot.DEVICE.adapter, steps))
    once = snapshot.unpack_device(key, record)
    again = snapshot.unpack_device(key, snapshot.pack(snapshot.DEVICE, *once))
    assert (again[0].marks_made, again[1].clock) == (1, learned.clock + 10)
