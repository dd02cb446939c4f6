"""What every HTML page shares: escaping by default, the chart script and the advisory notice."""

import re
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from firedamp import ADVISORY
from firedamp.domain.time import in_utc
from firedamp_schemas.times import to_iso

_CHART_SCRIPT = re.compile(r"<script>/\*\*\s+\* plotly\.js v.*?</script>", re.DOTALL)
_PLACE_OF_CHART_SCRIPT = "<!-- plotly.js -->"


def templates(package: str) -> Environment:
    """The templates in a package's `templates` folder, in which users' text stays text."""
    environment = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined
    )
    environment.globals["advisory"] = ADVISORY
    environment.globals |= {"moment": _moment, "local_time_script": _local_time_script}
    return environment


def _moment(time_ms: int, *, seconds: bool = True) -> Markup:
    """A time in UTC, which `local_time_script` turns into the reader's."""
    iso, text = to_iso(time_ms), in_utc(time_ms, seconds=seconds)
    return Markup('<time datetime="{}">{} UTC</time>').format(iso, text)


def _local_time_script() -> str:
    return (files(__package__) / "local_time.js").read_text(encoding="utf-8")


def chart_script() -> str:
    """plotly.js from its wheel, so that no page loads anything from the internet."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def without_chart_script(page: str) -> str:
    """Most of a page's size is plotly.js, which need not be stored with each."""
    return _CHART_SCRIPT.sub(_PLACE_OF_CHART_SCRIPT, page, count=1)


def with_chart_script(page: str) -> str:
    return page.replace(_PLACE_OF_CHART_SCRIPT, f"<script>{chart_script()}</script>", 1)
