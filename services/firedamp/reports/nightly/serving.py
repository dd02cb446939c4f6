"""What a stored report gains when the console serves it: today's names, and a way back."""

import html
import re
from collections.abc import Mapping

from jinja2.utils import htmlsafe_json_dumps

_NAME_CELL = re.compile(r"(<td><code>([^<]*)</code>\s*<td>)[^\n]*")
_WAY_BACK = '<body>\n<nav><a href="/nightly">← Back to the console</a></nav>'


def for_console(page: str, names: Mapping[str, str]) -> str:
    """Gases are mostly named after the report that found them was written."""

    def renamed(cell: re.Match[str]) -> str:
        name = names.get(html.unescape(cell[2]))
        return cell[1] + html.escape(name) if name else cell[0]

    for signature, name in names.items():
        unnamed, named = (htmlsafe_json_dumps(html.escape(one, False)) for one in (signature, name))
        page = page.replace(f'"name": {unnamed}', f'"name": {named}')  # In the charts' legends.
    return _NAME_CELL.sub(renamed, page).replace("<body>", _WAY_BACK, 1)
