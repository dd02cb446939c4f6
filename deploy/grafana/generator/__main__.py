import argparse
from pathlib import Path

from firedamp.operations.doctor.grafana import DATA_SOURCE

from .files import render


def main() -> None:
    parser = argparse.ArgumentParser(description="Write Grafana's dashboards and alert rules.")
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1])
    parser.add_argument("--data-source", default=DATA_SOURCE, metavar="UID")
    arguments = parser.parse_args()
    for name, text in render(arguments.data_source).items():
        path = arguments.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(path)


main()
