"""What a volley of huge bad payloads costs, and how long it holds up a leak that follows it."""

from benchmarks.pipeline.fleet import alarm_delays, send_history
from benchmarks.pipeline.load import Fleet
from benchmarks.pipeline.rig import rig, settle
from firedamp.bus import packets

SIZES = (100_000, 999_000, 3_000_000, 10_000_000, 30_000_000)
FILLINGS = (b"x", b"[", b'{"a":', b"nan ", b'"\\', b"\xff")


def main() -> None:
    payloads = [filling * (size // len(filling)) for size in SIZES for filling in FILLINGS]
    with rig() as bench, Fleet(bench.broker.port, 10) as fleet:
        services = {name: bench.start(name) for name in ("ingest", "stream")}
        settle(lambda: services["stream"].counter("readings", "stream"), send_history(fleet))
        before_s = {name: service.cpu_s for name, service in services.items()}
        with alarm_delays(bench.broker.url) as delays_ms:
            for payload in payloads:
                topic = "firedamp/site0/broken/readings"
                fleet.send([packets.publish(topic, payload, False, 1, version_5=False)])
            fleet.run(5, leak_every=1)
            settle(lambda: services["ingest"].counter("rejected", "ingest"), len(payloads))
        print(f"{len(payloads)} bad payloads, {sum(map(len, payloads)) / 1e6:.0f} MB in all")
        for name, service in services.items():
            print(f"  {name}: {service.cpu_s - before_s[name]:.2f} CPU-s")
        print(f"  {len(delays_ms)} of 10 leaks raised, at worst {max(delays_ms):,} ms late")


if __name__ == "__main__":
    main()
