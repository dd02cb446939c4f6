"""`firedamp up` with a connection for each edge agent, through a reconnect storm."""

import argparse

from benchmarks.pipeline.fleet import alarm_delays, send_history
from benchmarks.pipeline.load import Fleet
from benchmarks.pipeline.rig import rig, settle
from firedamp.bus.loopback import allow_many_connections


def measure(devices: int, seconds: int, *, mosquitto: bool) -> None:
    allow_many_connections()
    with rig() as bench:
        up = bench.start("up", mosquitto=mosquitto)
        with Fleet(bench.embedded_port, devices, ids=True) as fleet:
            sent = send_history(fleet)
            settle(lambda: up.counter("readings", "stream"), sent)
            settle(lambda: up.counter("readings_drained", "ingest"), sent)
            fleet.connect_agents(devices)
            before_s = up.cpu_s
            sent += (steady := fleet.run(seconds))
            steady_s, before_s = up.cpu_s - before_s, up.cpu_s
            with alarm_delays(f"mqtt://127.0.0.1:{bench.embedded_port}") as delays_ms:
                fleet.connect_agents(devices)
                storm_s = up.cpu_s - before_s
                sent += fleet.run(15, leak_every=1, leaks=10)
                judged = settle(lambda: up.counter("readings", "stream"), sent)
                stored = settle(lambda: bench.stored(embedded=True), sent)
    print(f"{devices:,} agents at 1 Hz, on {'Mosquitto' if mosquitto else 'amqtt'} and SQLite")
    print(f"  {1000 * steady_s / steady:.2f} CPU-s for 1,000 messages, the broker's included")
    print(f"  {storm_s:.2f} CPU-s for all to reconnect")
    print(f"  readings: {sent:,} sent, {stored:,} stored, {judged:,} judged")
    print(f"  {len(delays_ms)} of 10 leaks raised, at worst {max(delays_ms, default=0):,} ms late")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1_000)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--no-mosquitto", action="store_true", help="measure the built-in broker")
    arguments = parser.parse_args()
    measure(arguments.devices, arguments.seconds, mosquitto=not arguments.no_mosquitto)


if __name__ == "__main__":
    main()
