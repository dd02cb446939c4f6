"""One pass over the sites: analyse each window whose inputs have changed since it was last done."""

import hashlib
import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from firedamp.analysis.analyse import check_pipeline, versions
from firedamp.analysis.history.conclusions import conclude
from firedamp.analysis.history.gases import GasClustering
from firedamp.analysis.history.reading import DeviceHistory, read_histories
from firedamp.analysis.history.result import Result
from firedamp.domain.errors import FiredampError
from firedamp.domain.readings import Readings
from firedamp.domain.time import ALL_TIME, Span
from firedamp.nightly import points, report, windows
from firedamp.nightly.grafana import mark_runs
from firedamp.nightly.points import Run
from firedamp.runtime.service import Every
from firedamp.runtime.workers import computing_on
from firedamp.settings import Settings
from firedamp.store.base import Store
from firedamp.store.documents import read_gas_names
from firedamp.store.outline import fill_hours
from firedamp_schemas.names import DeviceKey
from firedamp_schemas.signatures import Signatures
from firedamp_schemas.times import DAY_MS

log = logging.getLogger(__name__)

_PROGRESS_EVERY_S = 10


class StoppedError(FiredampError):
    """The service was told to stop. What was under way is done again next time."""


@dataclass
class NightlyPass:
    runs: list[Run] = field(default_factory=list)
    """The runs of every window that was checked, whether it had changed or not."""
    analysed: int = 0
    signatures: list[Signatures] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    """By site."""


class Job:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        directory: Path,
        now_ms: int,
        stop: threading.Event | None = None,
    ) -> None:
        check_pipeline(settings.nightly.pipeline)
        self._settings, self._nightly = settings, settings.nightly
        self._store, self._directory, self._now_ms = store, directory, now_ms
        self._stop = stop or threading.Event()
        self._inventory = settings.load_inventory()
        self._count_values = cache(store.count_values)  # Neighbouring windows share their days.
        self._outcome = NightlyPass()

    def scheduled(self) -> NightlyPass:
        """Last night's window, and the earlier ones that were missed or have gained readings."""
        last_ms = windows.last_due(self._now_ms, self._nightly.at)
        return self._run(lambda _, done: windows.nights(last_ms, done, self._nightly))

    def up_to_now(self) -> NightlyPass:
        """Like `scheduled`, with today's readings. A silent site gets its last days instead."""
        return self._run(self._latest)

    def over(self, span: Span) -> NightlyPass:
        """One window, of which either end may be open."""

        def asked(devices: Sequence[DeviceKey], _: Sequence[Span]) -> list[Span]:
            window = windows.asked_for(self._store, devices, span, self._nightly)
            return [window] if window else []

        return self._run(asked)

    def _latest(self, devices: Sequence[DeviceKey], done: Sequence[Span]) -> list[Span]:
        tonight_ms = windows.midnight_before(self._now_ms) + DAY_MS
        nights = windows.nights(tonight_ms, done, self._nightly)
        if self._counts(devices[0].site, nights[-1]):
            return nights
        recorded = windows.days_with_readings(self._store, devices, ALL_TIME)
        return [windows.ending_at(recorded.end_ms, self._nightly)] if recorded else []

    def _run(
        self, choose: Callable[[Sequence[DeviceKey], Sequence[Span]], list[Span]]
    ) -> NightlyPass:
        sites = self._settings.sites
        ours = [each for each in self._store.devices() if not sites or each.site in sites]
        with computing_on(self._nightly.scheduler):
            for site, devices in groupby(ours, lambda each: each.site):
                try:
                    self._run_site(site, list(devices), choose)
                except StoppedError:
                    raise
                except (FiredampError, OSError) as error:
                    self._outcome.failures[site] = str(error)
                # Even a bug at one site must not stop the analysis of the others.
                except Exception as error:
                    log.exception("nightly: %s failed", site)
                    self._outcome.failures[site] = f"{type(error).__name__}: {error}"
        mark_runs(self._nightly, [run for run in self._outcome.runs if run.report])
        return self._outcome

    def _run_site(
        self,
        site: str,
        devices: Sequence[DeviceKey],
        choose: Callable[[Sequence[DeviceKey], Sequence[Span]], list[Span]],
    ) -> None:
        folder = report.folder_of(self._directory, site)
        if days := self._settings.retention_days:
            report.delete_reports(folder, self._now_ms - round(days * DAY_MS))
        done = points.read_runs(self._store, site)
        names = read_gas_names(self._store, site)
        chosen = choose(devices, list(done))
        for window in chosen:
            run = done.get(window)
            if window == chosen[-1]:
                stands = (
                    run and run.inputs == self._digest(devices, window) and self._has_report(run)
                )
            else:
                stands = run and not self._has_grown(run)
            if not (run and stands):
                is_latest = all(each.end_ms <= window.end_ms for each in done if done[each].report)
                run = self._run_window(devices, window, names, is_latest=is_latest)
            self._outcome.runs.append(run)
        report.share_reports(folder, self._store, site)
        if signatures := points.read_signatures(self._store, site, names):
            self._outcome.signatures.append(signatures)

    def _has_report(self, run: Run) -> bool:
        return not run.report or (report.folder_of(self._directory, run.site) / run.report).exists()

    def _has_grown(self, run: Run) -> bool:
        """Whether to redo a past night.

        More data is a reason, and data that the retention deleted is not.
        """
        was_open = run.time_ms < run.window.end_ms - 1
        gained = self._counts(run.site, run.window).total() - run.values
        return gained > 0 or (gained == 0 and was_open)

    def _run_window(
        self, devices: Sequence[DeviceKey], window: Span, names: dict[str, str], *, is_latest: bool
    ) -> Run:
        site, inputs = devices[0].site, self._digest(devices, window)
        result = self._analyse(site, devices, window, names)
        name = windows.file_name(window) if result.conclusions else ""
        if name:
            path = report.folder_of(self._directory, site) / name
            report.write_report(result, path, is_latest=is_latest)
        run = Run(site, window, self._time_of(result), result.values, inputs, result.summary, name)
        points.write_result(self._store, result, run)
        # With these summaries, the console's long charts need not read every reading.
        for device in devices:
            self._check_stop()
            fill_hours(self._store, device, window)
        log.info("nightly: %s, %s: %s", site, window.describe(), run.summary)
        self._outcome.analysed += 1
        return run

    def _analyse(
        self, site: str, devices: Sequence[DeviceKey], window: Span, names: dict[str, str]
    ) -> Result:
        nightly = self._nightly
        values = self._counts(site, window).total()
        earlier = points.read_signatures(self._store, site, names)
        conclusions = conclude(
            self._read(devices, window) if values else [],
            earlier.signatures if earlier else [],
            names,
            GasClustering(nightly.pipeline, tolerance=nightly.tolerance, seed=nightly.seed),
        )
        live = points.read_live_alarms(self._store, site, window)
        return Result(site, window, values, conclusions, live, names, nightly.seed)

    def _read(self, devices: Sequence[DeviceKey], window: Span) -> list[DeviceHistory]:
        progress_due = Every(_PROGRESS_EVERY_S)
        progress_due()
        histories = []
        read = partial(read_histories, self._averages, devices, self._inventory)
        for count, history in enumerate(read(*window), 1):
            if history:
                histories.append(history)
            if progress_due():
                log.info("nightly: %s: read %d of %d devices", devices[0].site, count, len(devices))
        return histories

    def _averages(self, device: DeviceKey, start_ms: int, end_ms: int, step_ms: int) -> Readings:
        self._check_stop()
        return self._store.summarise(device, Span(start_ms, end_ms), step_ms)

    def _counts(self, site: str, window: Span) -> Counter[str]:
        counts: Counter[str] = Counter()
        for day in windows.days_of(window):
            self._check_stop()
            counts.update(self._count_values(site, day))
        return counts

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise StoppedError("nightly was stopped before it had finished")

    def _digest(self, devices: Sequence[DeviceKey], window: Span) -> str:
        """A digest of all that a result depends on. Late readings change the counts in it."""
        inventory = self._inventory
        inputs = (
            window,
            window.end_ms <= self._now_ms,
            sorted(self._counts(devices[0].site, window).items()),
            list(filter(None, map(inventory.device, devices))),
            (inventory.channels, inventory.zones),
            (self._nightly.pipeline, self._nightly.tolerance, self._nightly.seed),
            versions()["firedamp"],
        )
        return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]

    def _time_of(self, result: Result) -> int:
        """The window's last moment.

        Dashboards hide the future, so an open window ends with its data.
        """
        if result.window.end_ms <= self._now_ms:
            return result.window.end_ms - 1
        times = (each.study.last_ms for found in result.conclusions for each in found.histories)
        return max(times, default=result.window.start_ms)
