"""Grafana's files against its published schemas and its known traps, and what the rules mean."""

import json
import re
from itertools import combinations

import pytest
import yaml
from jsonschema import Draft4Validator, Draft7Validator

from deploy.grafana.generator.files import render
from firedamp.domain.points import Point
from firedamp.domain.time import now_ms
from firedamp.store.incidents import incident_point
from firedamp_schemas.alarms import Kind
from firedamp_schemas.state import Phase
from support.incidents import incident
from support.servers import InfluxDB
from tests.deploy.grafana_model import (
    DASHBOARDS,
    FOLDER,
    RULE_FILE,
    RULES,
    DataSource,
    milliseconds,
)

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
NOTIFICATIONS = yaml.safe_load((FOLDER / "provisioning/alerting/notifications.yaml").read_text())
SERVICES = ("ingest", "stream", "nightly")


@pytest.fixture
def sdk(specs_dir):
    return lambda name: json.loads(
        (specs_dir / f"grafana-foundation-sdk/{name}.jsonschema.json").read_text()
    )


def validate(instance, schema, definition, validator=Draft7Validator):
    root = {"definitions": schema["definitions"], "$ref": f"#/definitions/{definition}"}
    validator(root).validate(instance)


def test_the_generated_files_are_current():
    files = render("firedamp")
    assert {name: (FOLDER / name).read_text() for name in files} == files
    assert len(DASHBOARDS) == len(files) - 1


def test_another_data_source_replaces_ours_everywhere():
    files = render("theirs")
    rules = yaml.safe_load(files.pop("provisioning/alerting/rules.yaml"))
    used = {
        step["datasourceUid"]
        for group in rules["groups"]
        for rule in group["rules"]
        for step in rule["data"]
    }
    assert used == {"theirs", "__expr__"}
    for text in files.values():
        assert json.loads(text)["templating"]["list"][0]["current"]["value"] == "theirs"
        assert set(re.findall(r'"influxdb",\s+"uid": "(.*)"', text)) == {"${datasource}"}


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboard_matches_the_schemas(sdk, name):
    validate(DASHBOARDS[name], sdk("dashboard"), "Dashboard")
    for panel in DASHBOARDS[name]["panels"]:
        schema = sdk(panel["type"].replace("-", ""))
        validate(panel["options"], schema, "Options")
        if custom := panel["fieldConfig"]["defaults"].get("custom"):
            validate(custom, schema, "FieldConfig")


@pytest.mark.parametrize("name", DASHBOARDS)
def test_a_dashboard_is_whole(name):
    dashboard = DASHBOARDS[name]
    panels = dashboard["panels"]
    assert (
        len({panel["id"] for panel in panels}) == len({p["title"] for p in panels}) == len(panels)
    )
    places = [panel["gridPos"] for panel in panels]
    assert all(place["x"] + place["w"] <= 24 for place in places)
    for one, other in combinations(places, 2):
        assert any(
            one[start] + one[size] <= other[start] or other[start] + other[size] <= one[start]
            for start, size in (("x", "w"), ("y", "h"))
        )
    for panel in (panel for panel in panels if panel["type"] == "table"):
        headings = panel["transformations"][-1]["options"]["renameByName"].values()
        assert panel["options"]["sortBy"][0]["displayName"] in headings
    defined = {variable["name"] for variable in dashboard["templating"]["list"]}
    for target in (target for panel in panels for target in panel["targets"]):
        assert target["rawQuery"] is True
        # A name reaches a query only as an escaped regular expression.
        rest = re.sub(rf"/\^\$\{{({'|'.join(defined)}):regex\}}\$/|\)\$/", "", target["query"])
        assert set(re.findall(r"\$\w*", rest)) <= {"$timeFilter", "$__interval"}


def test_every_phase_has_its_words():
    state = next(panel for panel in DASHBOARDS["device"]["panels"] if panel["title"] == "State")
    assert set(state["fieldConfig"]["defaults"]["mappings"][0]["options"]) == set(Phase)


def test_the_alerting_files_match_the_export_schema(specs_dir, sdk):
    swagger = json.loads((specs_dir / "grafana-http-api/grafana-11.4-swagger.json").read_text())
    definitions, current = swagger["definitions"], sdk("alerting")["definitions"]
    # This copy is older than KeepLast, and describes as Go has them the values that files spell.
    for state in ("noDataState", "execErrState"):
        definitions["AlertRuleExport"]["properties"][state] = current["Rule"]["properties"][state]
    definitions["Duration"] = {"type": "string", "pattern": r"^\d+[smh]$"}
    for name in definitions:
        if name.endswith("Export"):
            definitions[name]["additionalProperties"] = False
    for file in (RULE_FILE, NOTIFICATIONS):
        validate(file, swagger, "AlertingFileExport", Draft4Validator)


@pytest.mark.parametrize("uid", RULES)
def test_a_rule_matches_the_schemas(sdk, uid):
    rule = RULES[uid]
    placed = rule | {"folderUID": "firedamp", "orgID": 1, "ruleGroup": "group"}
    validate(placed, sdk("alerting"), "Rule")
    for step in rule["data"][1:]:
        validate(step["model"], sdk("expr"), f"Type{step['model']['type'].capitalize()}")


def test_the_rules_avoid_what_stops_grafana_from_starting():
    assert all(milliseconds(group["interval"]) % 10_000 == 0 for group in RULE_FILE["groups"])
    assert len({rule["title"] for rule in RULES.values()}) == len(RULES)
    for uid, rule in RULES.items():
        assert re.fullmatch(r"[a-z-]{1,40}", uid)
        assert rule["condition"] in [step["refId"] for step in rule["data"]]
        assert rule["data"][0]["relativeTimeRange"]["from"] > 0
        # Grafana expands variables in the title and labels, and nowhere else in a rule.
        assert "$" not in json.dumps([rule["title"], rule["labels"]])
        assert "$$" not in json.dumps(rule)
    assert {path.suffix for path in FOLDER.glob("provisioning/*/*")} == {".yaml"}


def test_every_route_leads_to_something_that_exists():
    (policy,) = NOTIFICATIONS["policies"]
    for route in [policy, *policy["routes"]]:
        assert route["receiver"] in [point["name"] for point in NOTIFICATIONS["contactPoints"]]
        mutes = {mute["name"] for mute in NOTIFICATIONS["muteTimes"]}
        assert set(route.get("mute_time_intervals", [])) <= mutes


def test_an_outage_fires_only_the_rules_that_say_so():
    def firing_on(state):
        return {uid for uid, rule in RULES.items() if rule[state] == "Alerting"}

    assert firing_on("execErrState") == {"firedamp-store-down"}
    assert firing_on("noDataState") == {f"firedamp-{service}-quiet" for service in SERVICES}
    for kind in Kind:
        rule = RULES[f"firedamp-{kind}"]
        assert (rule["noDataState"], rule["execErrState"]) == ("KeepLast", "KeepLast")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with InfluxDB(tmp_path_factory.mktemp("influxdb")) as server:
        yield server


@pytest.fixture(scope="module")
def source(server):
    return DataSource(server.server, "firedamp", None)


def test_a_leak_whose_sensor_vanishes_stays_firing(server, source):
    def state(device, time_ms, annunciated):
        tags = {"site": "plant", "device": device, "kind": "leak"}
        return Point("alarm_state", tags, time_ms, {"annunciated": annunciated})

    start = now_ms() - 3 * DAY
    server.store().write_points(
        [state("burnt", start - MINUTE, 0), state("burnt", start, 1)]
        + [state("sound", start + hour * HOUR, float(hour == 0)) for hour in range(-1, 72)]
    )
    for at_ms, burnt, sound in [
        (start - 1, False, False),
        (start, True, True),
        (now_ms(), True, False),
    ]:
        outcome = source.evaluate("firedamp-leak", at_ms)
        assert outcome == {("burnt", "plant"): burnt, ("sound", "plant"): sound}


@pytest.mark.parametrize("service", SERVICES)
def test_one_quiet_service_among_several_is_noticed(server, source, service):
    stopped = now_ms() - 10 * HOUR
    server.store().write_points(
        [
            Point("health", {"service": service, "instance": instance}, time_ms, {"ok": 1})
            for instance, end_ms in (("north", stopped), ("south", stopped + 9 * HOUR))
            for time_ms in range(stopped - HOUR, end_ms, 30_000)
        ]
    )
    for after_ms, quiet in [(-1, False), (MINUTE, False), (4 * MINUTE, True), (8 * HOUR, True)]:
        outcome = source.evaluate(f"firedamp-{service}-quiet", stopped + after_ms)
        assert outcome == {("north",): quiet, ("south",): False}


def test_a_missed_night_is_noticed(server, source):
    last = now_ms() - 3 * DAY
    server.store().write_points(
        [Point("nightly_run", {"site": "plant"}, last - n * DAY, {"devices": 3}) for n in range(3)]
    )
    for after_ms, missed in [(HOUR, False), (30 * HOUR, False), (38 * HOUR, True)]:
        assert source.evaluate("firedamp-nightly-missed", last + after_ms) == {("plant",): missed}


def test_quality_is_judged_against_its_own_past(server, source):
    nights = {"fell": [0.8, 0.7, 0.8, 0.4], "noisy": [0.8, 0.7, 0.8, 0.65], "poor": [0.2] * 4}
    server.store().write_points(
        [
            Point(
                "nightly_quality",
                {"site": site, "sensor_type": "array", "basis": "readings"},
                now_ms() - (4 - night) * DAY,
                {"silhouette": silhouette},
            )
            for site, silhouettes in nights.items()
            for night, silhouette in enumerate(silhouettes)
        ]
    )
    outcome = source.evaluate("firedamp-quality-fell", now_ms())
    assert {site: fell for (_, _, site), fell in outcome.items()} == {
        "fell": True,
        "noisy": False,
        "poor": False,
    }


def test_a_name_with_punctuation_selects_that_device_alone(server, source):
    site, device, channel = "o'brien (north)", '2.5" $pit|*', "ch4 mg/m3"
    at_ms = now_ms()
    server.store().write_points(
        [
            point
            for name, value in ((device, 1.0), ("2x5", 2.0))
            for tags in [{"site": site, "device": name}]
            for point in (
                Point("reading", tags, at_ms - MINUTE, {channel: value}),
                Point("baseline", tags | {"channel": channel}, at_ms - MINUTE, {"baseline": value}),
            )
        ]
    )
    rows = source.dashboard_rows(DASHBOARDS["device"], at_ms, {"site": site, "device": device})
    assert [row[f"max_{channel}"] for row in rows["$channel A"]] == [1]
    assert [row["mean"] for row in rows["$channel C"]] == [1]


def test_the_fleet_lists_the_last_known_state_however_old(server, source):
    at_ms = now_ms()
    history = {"over": {6: 1, 3: 1, 0: 0}, "new": {6: 0, 3: 0, 0: 1}, "lost": {6: 0, 5: 1}}
    server.store().write_points(
        [
            Point(
                "alarm_state",
                {"site": "depot", "device": device, "kind": "limit"},
                at_ms - days * DAY,
                {"annunciated": annunciated, "summary": f"{days} days ago"},
            )
            for device, states in history.items()
            for days, annunciated in states.items()
        ]
    )
    rows = source.dashboard_rows(DASHBOARDS["fleet"], at_ms, {})
    standing = [row for row in rows["Standing alarms A"] if row["site"] == "depot"]
    assert {row["device"]: (row["time"], row["summary"]) for row in standing} == {
        "new": (at_ms, "0 days ago"),
        "lost": (at_ms - 5 * DAY, "5 days ago"),
    }
    assert rows["Limits A"][0]["sum"] == 2


def test_the_fleet_lists_each_incident_once_as_it_stands_now(server, source):
    at_ms, store = now_ms(), server.store()
    first = incident(raised_at=at_ms - 9 * DAY, source="pump", end=None)
    later = incident(raised_at=first.raised_at, mass_kg=3.14, verdict="venting")
    for record in (first, later):
        store.write_points([incident_point(record)])
    (row,) = source.dashboard_rows(DASHBOARDS["fleet"], at_ms, {})["Incidents A"]
    shown = [row[name] for name in ("id", "lasted", "source", "mass", "verdict")]
    assert shown == [first.id, "30 min", "", "3.1 kg", "Planned venting"]
