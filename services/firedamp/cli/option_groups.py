"""Lets commands share a group of options, which Typer has no means for."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def option_group(name: str, build: Function) -> Callable[[Function], Function]:
    """A decorator that shows Typer the parameters of `build`, and passes its result as `name`."""
    added = list(inspect.signature(build).parameters.values())

    def decorate(command: Function) -> Function:
        own = [one for one in inspect.signature(command).parameters.values() if one.name != name]

        @functools.wraps(command)
        def expanded(**arguments: Any) -> Any:
            built = build(**{one.name: arguments.pop(one.name) for one in added})
            return command(**arguments, **{name: built})

        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in own + added]
        expanded.__dict__["__signature__"] = inspect.Signature(parameters)
        expanded.__annotations__ = {one.name: one.annotation for one in parameters}
        return expanded

    return decorate
