"""Through real processes: the broker, the store, the other services and Dask."""

import sys
from contextlib import ExitStack, closing

import pytest

from benchmarks.nightly.arrays import drifting_array
from firedamp.analysis.analyse import analyse
from firedamp.bus.requests import read_retained
from firedamp.domain.errors import FiredampError
from firedamp.domain.time import Span, now_ms
from firedamp.nightly.service import run_once
from firedamp.nightly.windows import file_name, midnight_before
from firedamp.runtime import workers
from firedamp.settings import Settings
from firedamp.simulator.events import DAY, HOUR, Leak
from firedamp.simulator.sensors import ARRAY
from firedamp.simulator.site import Site, Zone
from firedamp.store import open_store
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.times import DAY_MS
from support.listener import Listener
from support.plant import ALARMS, events, order
from support.processes import Process, free_port, is_listening
from support.waiting import wait_until

SIGNATURES = "firedamp/lab/signatures"


def lab(leaks, devices=1, interval_s=30):
    """It began three days ago, so that its readings are neither in the future nor too old."""
    script = [Leak("bench-1", hour * HOUR, 900, ppm=ppm, gas=gas) for hour, gas, ppm in leaks]
    start_ms = midnight_before(now_ms()) - 3 * DAY_MS
    zones = [Zone("bench", devices, ARRAY, exposure=0)]  # No weather, so the date changes nothing.
    return Site(0, zones, script, name="lab", start_ms=start_ms, interval_s=interval_s)


def test_a_gas_named_after_one_night_is_named_in_its_next_live_alarm(
    mosquitto, influxdb, start_firedamp, tmp_path
):
    by_day = [(4, "acetone", 150), (8, "ethanol", 200), (12, "acetone", 80), (16, "ethanol", 100)]
    site = lab([*by_day, (26, "ethanol", 140), (30, "acetone", 110), (34, "ethanol", 120)])
    servers = "--broker", mosquitto.url, "--store", influxdb.url

    def send(first_hour, last_hour):
        readings = site.readings(site.at(first_hour * HOUR), site.at(last_hour * HOUR))
        for chunk in readings.chunks(10):
            rows = [
                [t, *row]
                for t, row in zip(chunk.times.tolist(), chunk.values.tolist(), strict=True)
            ]
            listener.publish(
                "firedamp/lab/bench-1/readings", {"channels": chunk.channels, "rows": rows}
            )
        wait_until(lambda: influxdb.count("humidity") == last_hour * HOUR / 30, "stored readings")

    def alarms_ended(count):
        wait_until(lambda: len(events(listener, "leak", change="cleared")) == count, "the alarms")
        return events(listener, "leak", change="cleared")

    with (
        Listener(mosquitto.port, ALARMS, SIGNATURES) as listener,
        closing(influxdb.store()) as store,
    ):
        for service in [start_firedamp(name, *servers) for name in ("ingest", "stream")]:
            service.wait_for_output("listening")
        send(0, 24)
        assert [alarm["resembles"] for alarm in alarms_ended(4)] == [None] * 4

        nightly = start_firedamp("nightly", *servers)
        published = nightly.wait_for(lambda: listener.payloads(SIGNATURES), "signatures")
        acetone, ethanol = published[-1]["signatures"]
        assert (acetone["exposures"], ethanol["exposures"]) == (2, 2)
        naming = {"signature": acetone["id"], "name": "acetone"}
        assert order(mosquitto, "name", DeviceKey("lab", "bench-1"), **naming).ok

        send(24, 36)
        later = alarms_ended(7)[4:]
        assert [alarm["resembles"] for alarm in later] == [ethanol["id"], "acetone", ethanol["id"]]
        live = [each for each in events(listener, "leak") if each["id"] == later[1]["id"]]
        assert any(each["active"] and "resembles acetone" in each["summary"] for each in live)

        # A broker that has lost its retained messages is given them again.
        mosquitto.kill()
        mosquitto.start()
        wait_until(lambda: read_retained(mosquitto.address, [SIGNATURES]), "signatures again")
        wait_until(lambda: store.read_points("health", tags={"service": "nightly"}), "its health")
        assert nightly.stop() == 0

        cleared = {"kind": "leak", "event": "cleared"}
        wait_until(lambda: len(store.read_points("alarm_event", tags=cleared)) == 7, "the events")
        settings = {"broker": mosquitto.url, "store": influxdb.url, "data_dir": tmp_path}
        run_once(Settings.model_validate(settings), Span(site.at(0), site.at(2 * DAY)))
        span = Span(site.at(DAY), site.at(2 * DAY))
        quality = {p.tags["basis"]: p.fields for p in store.read_points("nightly_quality", span)}
    assert quality["exposures"]["live_agreement"] == 1
    assert quality["readings"]["exposures_alarmed"] == quality["readings"]["exposures"] == 7
    assert quality["readings"]["live_agreement"] > 0.5
    report = tmp_path / "nightly/reports/lab" / file_name(Span(site.at(0), site.at(2 * DAY)))
    assert "<td>acetone" in report.read_text()


@pytest.fixture
def scheduler(tmp_path):
    """A Dask cluster with two worker processes, on loopback."""
    port = free_port()
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        head = Process([*dask, "scheduler", *local, "--port", port], tmp_path / "scheduler.log")
        stack.enter_context(head).wait_for(lambda: is_listening(port), "the scheduler")
        command = [*dask, "worker", address, *local, "--no-nanny", "--nthreads", 1]
        command += ["--local-directory", tmp_path]
        for worker in [stack.enter_context(Process(command, tmp_path / f"{n}.log")) for n in "ab"]:
            worker.wait_for_output("Registered to")
        yield address


def test_two_dask_workers_give_the_same_results_as_one_process(scheduler, mosquitto, tmp_path):
    from distributed import Client

    site = lab([(1 + 2 * n, ("acetone", "methane")[n % 2], 150) for n in range(8)], 4, 120)
    values, periods, _ = drifting_array(0, periods=3, rows=40)

    def results(folder, address):
        settings = {"broker": mosquitto.url, "data_dir": tmp_path / folder}
        settings = Settings.model_validate(settings | {"nightly": {"scheduler": address}})
        with closing(open_store(settings)) as store:
            store.write_readings(site.readings(site.at(0), site.at(DAY)))
            run_once(settings, Span(site.at(0), site.at(DAY)))
            names = "nightly_run", "nightly_quality", "nightly_drift", "nightly_sensor", "signature"
            points = [store.read_points(name) for name in names]
        with workers.computing_on(address):
            # More clusters than gases, so that the labels hang on every digit.
            labels = analyse(values, periods, clusters=7).labels
        report = (settings.data_dir / "nightly/reports/lab/latest.html").read_text()
        return points, report, labels.tolist()

    alone = results("alone", None)
    assert alone[0][1][0].fields["method"].startswith("fingerprint")
    assert results("spread", scheduler) == alone
    with Client(scheduler, set_as_default=False) as client:
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2
    assert min(done.values()) > 0


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "127.0.0.1", "smtp://127.0.0.1:{}"])
def test_an_absent_scheduler_is_named(monkeypatch, form):
    monkeypatch.setattr(workers, "_PATIENCE_S", 0.2)
    address = form.format(free_port())
    with pytest.raises(FiredampError, match="cannot reach the Dask"), workers.computing_on(address):
        pass
