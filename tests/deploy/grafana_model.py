"""The little of Grafana that the tests need: its substitutions, its expressions and its API."""

import base64
import json
import re
import statistics
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import httpx
import yaml

from tests.deploy.local_stack import ROOT

FOLDER = ROOT / "deploy/grafana"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in FOLDER.glob("dashboards/*.json")}
RULE_FILE = yaml.safe_load((FOLDER / "provisioning/alerting/rules.yaml").read_text())
RULES = {rule["uid"]: rule for group in RULE_FILE["groups"] for rule in group["rules"]}
_REDUCERS = {"last": lambda values: values[-1], "median": statistics.median}


def milliseconds(duration):
    return int(duration[:-1]) * 1000 * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[duration[-1]]


def as_regex(values):
    """Grafana's `regex` format for a variable."""
    escaped = [re.sub(r"[\\^$*+?.()|\[\]{}/]", r"\\\g<0>", value) for value in values]
    return escaped[0] if len(escaped) == 1 else f"({'|'.join(escaped)})"


class DataSource:
    def __init__(self, server, database, login):
        self._client = httpx.Client(
            base_url=server, params={"db": database, "epoch": "ms"}, auth=login, trust_env=False
        )

    def series(self, query, start_ms, end_ms, variables=None, interval_ms=1000):
        """`variables` are regular expressions already."""
        query = re.sub(r"\$\{(\w+):regex\}", lambda found: variables[found[1]], query)
        query = query.replace("$timeFilter", f"time >= {start_ms}ms and time <= {end_ms}ms")
        query = query.replace("$__interval", f"{interval_ms}ms")
        response = self._client.post("/query", data={"q": query}, timeout=120)
        assert response.is_success, (query, response.text)
        (result,) = response.json()["results"]
        assert "error" not in result, (query, result)
        return result.get("series", [])

    def rule_series(self, rule, at_ms):
        query = rule["data"][0]
        window_ms = query["relativeTimeRange"]["from"] * 1000
        return self.series(query["model"]["query"], at_ms - window_ms, at_ms)

    def evaluate(self, uid, at_ms):
        """Whether the rule's condition holds, by the values of each series' tags in key order."""
        rule, outcomes = RULES[uid], {}
        for series in self.rule_series(rule, at_ms):
            results = {"A": [value for _, value in series["values"] if value is not None]}
            for step in rule["data"][1:]:
                results[step["refId"]] = _apply(step["model"], results)
            labels = tuple(value for _, value in sorted(series.get("tags", {}).items()))
            outcomes[labels] = results[rule["condition"]]
        return outcomes

    def dashboard_rows(self, dashboard, at_ms, chosen):
        """Each query's rows that hold a value, as the page opens with the `chosen` variables."""
        start_ms = at_ms - milliseconds(dashboard["time"]["from"].removeprefix("now-"))
        variables, rows = {}, {}

        def run(name, query, least_interval="1s"):
            interval_ms = max(milliseconds(least_interval), (at_ms - start_ms) // 1_000_000 * 1000)
            rows[name] = [
                {**one.get("tags", {}), **dict(zip(one["columns"], row, strict=True))}
                for one in self.series(query, start_ms, at_ms, variables, interval_ms)
                for row in one["values"]
                if any(value is not None for value in row[1:])
            ]
            return rows[name]

        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                name = variable["name"]
                offered = [row["value"] for row in run(f"${name}", variable["query"])]
                everything = variable.get("allValue") or as_regex(offered or ["none"])
                variables[name] = everything if variable["includeAll"] else as_regex([chosen[name]])
        for annotation in dashboard["annotations"]["list"]:
            if annotation["datasource"]["type"] == "influxdb":
                run(f"marks: {annotation['name']}", annotation["target"]["query"])
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                name = f"{panel['title']} {target['refId']}"
                run(name, target["query"], panel.get("interval", "1s"))
        return rows


def _apply(model, results):
    match model:
        case {"type": "reduce", "expression": source, "reducer": reducer}:
            return _REDUCERS[reducer](results[source])
        case {"type": "math", "expression": expression}:
            left, right = re.fullmatch(r"\$(\w+) - \$(\w+)", expression).groups()
            return results[left] - results[right]
        case {"type": "threshold", "expression": source, "conditions": [{"evaluator": evaluator}]}:
            (limit,) = evaluator["params"]
            return {"gt": results[source] > limit, "lt": results[source] < limit}[evaluator["type"]]
    raise AssertionError(f"not an expression that these tests know: {model}")


@contextmanager
def grafana_api(port, password, answers=None, clock_ahead_s=0):
    """Answers as a provisioned Grafana would, unless `answers` has a status and body for a path.

    Yields the annotations that are posted to it.
    """
    annotations = []
    login = "Basic " + base64.b64encode(f"admin:{password}".encode()).decode()
    answers = {
        "/api/health": (200, {"database": "ok", "version": "13.3.2"}),
        "/api/search": (200, [{"uid": page["uid"]} for page in DASHBOARDS.values()]),
        "/api/datasources/uid/firedamp/health": (200, {"status": "OK"}),
        **{f"/api/v1/provisioning/alert-rules/{uid}": (200, rule) for uid, rule in RULES.items()},
        **(answers or {}),
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            if path == "/api/annotations":
                tags = set(parse_qs(query).get("tags", []))
                self._answer(200, [mark for mark in annotations if tags <= set(mark["tags"])])
            else:
                self._answer(*answers.get(path, (404, {"message": "Not found"})))

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/api/annotations" and self.headers["Authorization"] == login:
                annotations.append({**body, "id": len(annotations) + 1})
            self._answer(200, {"id": len(annotations)})

        def _answer(self, status, body):
            if self.path != "/api/health" and self.headers["Authorization"] != login:
                status, body = 401, {"message": "Invalid username or password"}
            content = json.dumps(body).encode()
            self.send_response_only(status)
            self.send_header("Date", formatdate(time.time() + clock_ahead_s, usegmt=True))
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield annotations
        finally:
            server.shutdown()
