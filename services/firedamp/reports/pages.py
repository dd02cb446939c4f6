"""What every HTML page shares: escaping by default, the chart script and the advisory notice."""

from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from firedamp import ADVISORY


def templates(package: str) -> Environment:
    """The templates in a package's `templates` folder, in which users' text stays text."""
    environment = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined
    )
    environment.globals["advisory"] = ADVISORY
    return environment


def chart_script() -> str:
    """plotly.js from its wheel, so that no page loads anything from the internet."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
