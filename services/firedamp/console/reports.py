"""Finds the reports that the nightly service has written."""

import re
from pathlib import Path
from urllib.parse import unquote

from pydantic import BaseModel

from firedamp_schemas.times import Timestamp


class Report(BaseModel):
    site: str
    name: str
    written: Timestamp

    @property
    def covers(self) -> str:
        """The span of history, which is what the name holds."""
        return re.sub(r"T(\d\d)(\d\d)[\d.]*Z", r" \1:\2", self.name).replace("_", " to ") + " UTC"


def find_reports(data_dir: Path, sites: list[str]) -> list[tuple[Report, Path]]:
    """Newest first. A request can only choose among these, so no name of its becomes a path."""
    found = [
        (Report(site=site, name=path.stem, written=path.stat().st_mtime_ns // 1_000_000), path)
        for path in data_dir.glob("nightly*/reports/*/*_*.html")
        if (site := unquote(path.parent.name)) in sites or not sites
    ]
    return sorted(found, key=lambda pair: (pair[0].name.partition("_")[2], pair[0].site))[::-1]
