import numpy as np
import pytest

from support.detection import DAY, HOUR, MINUTE, Bench, changes, noisy, raised, seconds

RATES = [0.1, 1, 10, 60, 300, 1800]
SIGNALS = {
    "ordinary": ("ch4_ppm", 2.0, 0.02, 4.0),
    "tiny": ("gas", 1e-9, 1e-11, 2e-9),
    "huge offset": ("gas", 1e6, 1.0, 1e6 + 100),
    "zero": ("gas", 0.0, 0.05, 3.0),
    "negative": ("gas", -50.0, 0.5, -20.0),
    "resistance": ("gas_resistance", 2e5, 1500.0, 1.2e5),
    "oxygen": ("o2", 20.9, 0.02, 19.9),
}


@pytest.mark.parametrize("interval", RATES)
@pytest.mark.parametrize("signal", SIGNALS)
def test_a_leak_is_raised_held_and_cleared_at_any_scale_and_rate(signal, interval):
    channel, clean, noise, gas = SIGNALS[signal]
    bench, stretch = Bench(interval=interval), max(15 * MINUTE, 40 * interval)
    assert bench.hold(stretch, clean, noise, channel) == []
    onset = bench.now
    (alarm,) = raised(bench.hold(4 * stretch, gas, noise, channel), "leak")
    assert seconds(alarm) - onset <= max(4, 2 * interval)
    assert bench.latest("leak").active
    assert changes(bench.hold(stretch, clean, noise, channel), "leak") == ["cleared"]


def test_an_event_gives_its_reason_and_its_numbers():
    bench = Bench()
    bench.hold(HOUR, 2.1, 0.01, "ch4_ppm")
    event = bench.feed(ch4_ppm=np.full(10, 14.2))[0]
    assert event.summary == "ch4_ppm is 14.2, which is 12.1 above its baseline"
    assert event.severity == "high"
    assert event.evidence["baseline"] == pytest.approx(2.1, abs=0.01)
    assert 2.1 < event.evidence["threshold"] < event.evidence["value"] == 14.2


def test_two_clean_minutes_are_enough_for_a_plain_leak():
    bench = Bench()
    bench.hold(30)
    assert bench.state().phase == "warming_up"
    bench.hold(90)
    assert bench.state().phase == "watching"
    assert raised(bench.hold(10, 200), "leak")


def _held_steps(random, count):
    lengths = random.integers(count // 200, count // 15, 200)
    return np.repeat(2 + random.normal(0, 0.08, 200), lengths)[:count]


def _wander(random, count):
    walk = np.convolve(random.normal(0, 1, count + 499), np.hanning(500), "valid")
    return 100 + 2 * walk / walk.std() + random.normal(0, 0.2, count)


def _with_glitches(random, count, value):
    signal = random.normal(100, 1, count)
    signal[50::97] = value
    return signal


NOISES = {
    "gaussian": lambda random, count: random.normal(0, 1, count),
    "heavy tails": lambda random, count: 100 + random.standard_t(2.5, count),
    "skewed": lambda random, count: random.lognormal(0, 0.5, count),
    "coarse": lambda random, count: np.round(random.normal(7.3, 0.12, count)),
    "clipped at zero": lambda random, count: random.normal(-0.1, 0.1, count).clip(0).round(2),
    "flat": lambda random, count: np.full(count, 3.5),
    "flat, then one step": lambda random, count: np.where(np.arange(count) < count / 2, 0.0, 1.0),
    "held, then stepped": _held_steps,
    "wandering": _wander,
    "lone spikes": lambda random, count: _with_glitches(random, count, 65_535),
    "lone dropouts": lambda random, count: _with_glitches(random, count, 0),
}


@pytest.mark.parametrize("interval", [1, 60])
@pytest.mark.parametrize("noise", NOISES)
def test_noise_raises_next_to_no_leak(noise, interval):
    alarms = []
    for seed in range(10):
        signal = NOISES[noise](np.random.default_rng(seed), 10_000)
        alarms += raised(Bench(interval=interval).feed(gas=signal), "leak")
    months = 10 * 10_000 * interval / (30 * DAY)
    has_long_tail = noise in {"heavy tails", "skewed", "clipped at zero"}
    assert len(alarms) <= max(months, 1) * has_long_tail


@pytest.mark.parametrize("noise", NOISES)
def test_a_plain_leak_is_caught_in_any_noise(noise):
    bench, signal = Bench(interval=10), NOISES[noise](np.random.default_rng(1), 3000)
    bench.feed(gas=signal)
    assert raised(bench.feed(gas=signal[-20:] + 60), "leak")


@pytest.mark.parametrize("history", [HOUR, 3 * DAY])
@pytest.mark.parametrize("growth", [10 * MINUTE, 2 * HOUR, 12 * HOUR, 3 * DAY, 14 * DAY])
def test_a_leak_that_grows_at_any_pace_is_not_absorbed(growth, history):
    bench = Bench(interval=30)
    bench.hold(history)
    rise = noisy(growth, 0, interval=30)
    bench.feed(gas=rise + np.linspace(100, 300, len(rise)))
    bench.hold(3 * DAY, 300)
    assert len(raised(bench.events, "leak")) == 1
    assert bench.latest("leak").active
    bench.hold(DAY)
    assert not bench.latest("leak").active


@pytest.mark.parametrize("interval", [1, 60])
@pytest.mark.parametrize("gusts", [0.0, 0.8])
def test_a_device_that_starts_in_gas_recovers(gusts, interval):
    bench = Bench(interval=interval)
    bench.feed(gas=noisy(HOUR, interval=interval) + 400 * np.exp(noisy(HOUR, 0, gusts, interval)))
    bench.hold(2 * HOUR)
    assert not (bench.latest("leak") and bench.latest("leak").active)
    assert bench.state().channels["gas"].baseline == pytest.approx(100, abs=2)
    assert raised(bench.hold(10 * MINUTE, 160), "leak")


@pytest.mark.parametrize("history", [5 * HOUR, 3 * DAY])
@pytest.mark.parametrize(("level", "noise"), [(50, 1), (0, 0)])
@pytest.mark.parametrize("dip", [2 * MINUTE, 80 * MINUTE])
def test_the_return_from_a_dip_is_no_leak(dip, level, noise, history):
    bench = Bench(interval=10)
    bench.hold(history)
    bench.hold(dip, level, noise)
    bench.hold(HOUR)
    assert not raised(bench.events, "leak")
    assert raised(bench.hold(MINUTE, 200), "leak")


def test_gas_that_comes_and_goes_is_one_alarm():
    bench = Bench()
    bench.hold(HOUR)
    for _ in range(20):
        bench.hold(20, 200)
        bench.hold(4 * MINUTE)
    assert len(raised(bench.events, "leak")) <= 2


def _weather(count):
    hours = np.arange(count) / 60
    return 15 + 8 * np.sin(hours / 24 * 2 * np.pi), 60 + 20 * np.sin(hours / 17 * 2 * np.pi)


def _resistance(temperature, humidity):
    clean = 2e5 * np.exp(-0.02 * temperature - 0.006 * humidity)
    return clean * (1 + noisy(len(clean), 0, 0.002))


def test_resistance_that_follows_a_burst_of_humidity_is_no_leak():
    bench, learned_for = Bench(interval=60), 3000
    temperature, humidity = _weather(learned_for + 600)
    humidity[learned_for : learned_for + 60] += 25
    temperature[learned_for : learned_for + 60] += 4
    resistance = _resistance(temperature, humidity)
    resistance[-10:] *= 0.6
    bench.feed(gas_resistance=resistance, temperature=temperature, humidity=humidity)
    assert [seconds(alarm) // 60 for alarm in raised(bench.events, "leak")] == [learned_for + 591]


@pytest.mark.parametrize("broken", [np.nan, 85.0, -40.0, -127.0])
def test_a_broken_thermometer_hides_no_leak_and_only_loses_the_weathers_excuse(broken):
    bench = Bench(interval=60)
    temperature, humidity = _weather(5000)
    resistance = _resistance(temperature, humidity)
    temperature[3000:4000] = broken
    resistance[3800:3810] *= 0.3
    bench.feed(gas_resistance=resistance, temperature=temperature, humidity=humidity)
    *of_weather, alarm = raised(bench.events, "leak")
    assert seconds(alarm) // 60 in {3800, 3801}
    assert [each.evidence["gradual"] for each in of_weather] in ([], [True])


def test_a_changed_polling_interval_is_no_leak():
    bench = Bench(interval=3)
    bench.hold(3 * HOUR, 2e5, 1000, "gas_resistance")
    for bench.interval, level in ((300, 1.93e5), (1, 2.1e5)):
        bench.hold(5 * HOUR, level, 1000, "gas_resistance")
    assert bench.events == []
    assert raised(bench.hold(MINUTE, 1e5, 1000, "gas_resistance"), "leak")


def test_channels_may_arrive_in_separate_rows_at_one_time():
    whole, split = Bench(), Bench()
    signals = {"mq2": np.r_[noisy(600), noisy(60, 200)], "temperature": noisy(660, 20, 0.1)}
    whole.feed(**signals)
    for row in range(660):
        for name, signal in signals.items():
            split.keep(split.panel.observe(split.readings(row, **{name: signal[[row]]})))
    assert [event.id for event in split.events] == [event.id for event in whole.events] != []


@pytest.mark.parametrize("first_values", [[60_000] * 3, [0] * 150 + [410] * 20])
def test_nonsense_at_power_up_is_no_leak(first_values):
    bench = Bench()
    bench.feed(gas=np.r_[first_values, noisy(HOUR, 450, 4)])
    assert not raised(bench.events, "leak")
    assert raised(bench.hold(MINUTE, 900, 4), "leak")


@pytest.mark.parametrize("off_for", [20, HOUR])
def test_a_heater_warming_up_again_is_no_leak(off_for):
    bench = Bench()
    bench.hold(HOUR)
    bench.now += off_for
    bench.feed(gas=noisy(30) + 900 * np.exp(-np.arange(30) / 90))
    assert bench.state().phase == "warming_up"
    bench.feed(gas=noisy(HOUR) + 900 * np.exp(-np.arange(30, HOUR + 30) / 90))
    assert bench.events == []


def test_a_leak_that_began_during_a_gap_is_raised_after_it():
    bench = Bench()
    bench.hold(HOUR)
    bench.now += 5 * HOUR
    assert raised(bench.hold(MINUTE, 200), "leak")


def test_a_new_sensor_that_sinks_for_twelve_hours_is_left_for_checking():
    bench, hours = Bench(interval=10), np.arange(3 * 8640) / 360
    daily = 1 + 0.15 * np.sin(hours / 24 * 2 * np.pi) + noisy(len(hours), 0, 0.003)
    bench.feed(gas_resistance=(1e5 + 3e5 * np.exp(-hours / 4)) * daily)
    assert not bench.latest("leak").active
    assert bench.latest("fault").causes[0].code == "check"


def test_stale_air_is_never_taken_for_fresh():
    bench = Bench(interval=60)
    bench.hold(10 * DAY, 420, 5, "co2_ppm")
    bench.hold(3 * DAY, 2500, 5, "co2_ppm")
    assert bench.state().channels["co2_ppm"].baseline == pytest.approx(420, abs=20)
    assert bench.latest("leak").active


def test_air_quality_alarms_only_well_outside_its_usual_peaks():
    bench = Bench(interval=60)
    for peak in np.tile([400, 600, 300, 800], 3):
        bench.hold(23 * HOUR, 60, 3, "tvoc_ppb")
        bench.hold(HOUR, peak, 20, "tvoc_ppb")
    assert not raised(bench.events, "leak")
    assert raised(bench.hold(10 * MINUTE, 8000, 20, "tvoc_ppb"), "leak")


def test_a_recording_dated_before_1970_is_watched():
    bench = Bench(recorded=True)
    bench.now = -1_800_000_500
    bench.hold(1000)
    assert changes(bench.hold(MINUTE, 200), "leak")[0] == "raised"


@pytest.mark.parametrize("interval", [1, 60])
@pytest.mark.parametrize(
    ("clean", "then", "is_leak"),
    [(20.9, 19.7, True), (20.9, 20.1, True), (20.9, 20.5, False), (21.0, 20.0, False)],
)
def test_flat_oxygen_is_a_leak_once_it_falls_past_a_dead_band(clean, then, is_leak, interval):
    bench, count = Bench(interval=interval), HOUR // interval
    bench.feed(o2=np.full(count, clean))
    alarms = raised(bench.feed(o2=np.full(count, then)), "leak")
    assert [seconds(alarm) - HOUR <= max(10, 3 * interval) for alarm in alarms] == [True] * is_leak


@pytest.mark.parametrize(
    ("channel", "then", "leaks"),
    [("co_ppm", 20, 1), ("ch4_lel", 8, 1), ("ch4_ppm", 2, 0), ("mq2", 300, 0), ("o2", 20.9, 0)],
)
def test_the_first_minutes_at_zero_are_clean_air_only_for_a_measured_gas(channel, then, leaks):
    bench = Bench()
    bench.feed(**{channel: np.zeros(5 * MINUTE)})
    assert len(raised(bench.hold(DAY, then, then / 100, channel), "leak")) == leaks


@pytest.mark.parametrize(("clean", "gas"), [(2.0, 8.0), (0.0, 5.0), (400.0, 650.0)])
def test_a_step_from_exactly_constant_air_is_a_leak(clean, gas):
    bench = Bench(interval=10)
    bench.hold(HOUR, clean, 0)
    assert raised(bench.hold(MINUTE, gas, 0), "leak")
    assert changes(bench.hold(HOUR, clean, 0), "leak") == ["cleared"]


def test_a_quiet_converter_that_climbs_count_by_count_shows_a_leak():
    bench = Bench(interval=10)
    bench.hold(20 * HOUR, 400, 0)
    bench.feed(gas=np.linspace(400, 650, 1440).round())
    bench.hold(HOUR, 650, 0)
    assert len(raised(bench.events, "leak")) == 1


@pytest.mark.parametrize("pause", [100, HOUR])
def test_a_device_that_reports_in_short_bursts_shows_a_leak(pause):
    bench = Bench()
    for level in [100] * 60 + [200] * 4:
        assert not raised(bench.events, "leak") or level == 200
        bench.hold(5, level)
        bench.now += pause
    assert len(raised(bench.events, "leak")) == 1


def test_values_held_around_zero_raise_no_run_of_alarms():
    false_alarms = 0
    for seed in range(10):
        random, bench = np.random.default_rng(seed), Bench(interval=60)
        signal = np.repeat(random.normal(0, 0.4, 150), random.integers(30, 240, 150))
        false_alarms += len(raised(bench.feed(co_ppm=signal), "leak"))
        assert raised(bench.hold(10 * MINUTE, 25, 0, "co_ppm"), "leak")
    assert false_alarms <= 10


def test_frequent_spikes_upwards_raise_no_run_of_alarms():
    random, bench = np.random.default_rng(0), Bench(interval=60)
    signal = noisy(28 * DAY, interval=60)
    signal += (random.random(len(signal)) < 0.01) * random.uniform(30, 300, len(signal))
    assert len(raised(bench.feed(gas=signal), "leak")) <= 1
    assert raised(bench.hold(4 * MINUTE, 200), "leak")


def test_spikes_do_not_blind_an_air_quality_channel():
    bench, signal = Bench(interval=300), noisy(14 * DAY, 450, 8, interval=300)
    signal[::200] += 1200
    bench.feed(co2_ppm=signal)
    assert raised(bench.hold(HOUR, 3500, 8, "co2_ppm"), "leak")


@pytest.mark.parametrize("back_at", [14, 26, 30])
@pytest.mark.parametrize("interval", [1, 10, 60])
def test_gas_that_a_device_started_in_is_a_leak_when_it_returns(interval, back_at):
    bench, hours = Bench(interval=interval), np.arange(0, back_at, interval / HOUR)
    gas = 8 * np.exp(-np.maximum(hours - 6, 0) / 0.7)
    bench.feed(gas=gas + noisy(len(gas), 2, 0.03))
    assert raised(bench.hold(10 * MINUTE, 10, 0.03), "leak")


@pytest.mark.parametrize(("channel", "power"), [("gas", 1), ("gas_resistance", -1)])
def test_the_peak_in_the_evidence_is_never_short_of_the_value(channel, power):
    bench = Bench()
    rise = np.r_[np.ones(HOUR), np.geomspace(1.5, 50, 300)]
    events = bench.feed(**{channel: noisy(len(rise)) * rise**power})
    assert events
    for event in events:
        assert power * (event.evidence["peak"] - event.evidence["value"]) >= 0


@pytest.mark.parametrize(
    ("channel", "clean", "gas", "noise"), [("ch4_ppm", 2.0, 6.0, 0.05), ("o2", 20.9, 19.7, 0.02)]
)
def test_a_slow_leak_in_a_sensors_first_hours_is_not_silent(channel, clean, gas, noise):
    bench = Bench(interval=10)
    bench.hold(HOUR, clean, noise, channel)
    ramp = noisy(6 * HOUR, 0, noise, 10)
    assert raised(bench.feed(**{channel: ramp + np.linspace(clean, gas, len(ramp))}), "leak")
