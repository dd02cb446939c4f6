"""The one decorator that turns a function into machine code, and its cache on disk.

Two private parts of numba are used, the `_nrt` option and the function's cache. The benchmark
`compiling` measures what each earns, and a test fails if numba stops heeding either. The same
goes for the way in which one compiled function calls another.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import caching
from numba.extending import typeof_impl

Function = TypeVar("Function", bound=Callable[..., Any])


class _Kernel(functools.partial[Any]):
    """A compiled function, in one form for Python and another for compiled callers.

    Most are never called from Python, and the code that unpacks its objects is slow to compile.
    """

    for_kernels: Any


@typeof_impl.register(_Kernel)  # type: ignore[untyped-decorator]
def _type_in_compiled_code(kernel: _Kernel, context: Any) -> Any:
    return typeof_impl(kernel.for_kernels, context)


def _one_version_for_all_constants(dispatcher: Any) -> Any:
    """Numba would compile a function anew for each constant that it is called with."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, named: resolve(
        tuple(map(numba.types.unliteral, types)), named
    )
    return dispatcher


@overload
def compiled(function: Function, /) -> Function: ...
@overload
def compiled(
    *, allocates: bool = True, inline: bool = False, reorder_sums: bool = False
) -> Callable[[Function], Function]: ...
def compiled(
    function: Function | None = None,
    /,
    *,
    allocates: bool = True,
    inline: bool = False,
    reorder_sums: bool = False,
) -> Function | Callable[[Function], Function]:
    """Compile a function with numba on its first call, and keep the result on disk.

    The function releases the GIL, and division by zero gives infinity or NaN as in NumPy.
    `inspect.unwrap` gives it back uncompiled.

    Parameters
    ----------
    allocates
        False drops reference counting, which otherwise dominates a small function that passes
        arrays on. Such a function cannot create an array, and must not return one.
    inline
        Always copy the machine code into compiled callers.
    reorder_sums
        Let sums be regrouped so that they vectorise. NaN and infinity keep their meaning.
    """

    def decorate(function: Function) -> Function:
        # Every option is explicit, because numba takes the unset ones from the first caller.
        jit = functools.partial(
            numba.njit,
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "contract"} if reorder_sums else False,
            forceinline=inline,
            no_cfunc_wrapper=True,
            _nrt=allocates,
        )
        for_python = jit()(function)
        for_python._cache = _cache_for(function)
        kernel = _Kernel(for_python)
        kernel.for_kernels = _one_version_for_all_constants(jit(no_cpython_wrapper=True)(function))
        return cast(Function, functools.update_wrapper(kernel, function))

    return decorate if function is None else decorate(function)


def compile_for(kernel: Callable[..., Any], *types: Any) -> None:
    """Compile a function for these numba types, and keep it on disk."""
    cast(_Kernel, kernel).func.compile(types)  # type: ignore[attr-defined]


def take_from_disk(kernel: Callable[..., Any], wait: Callable[[], object]) -> None:
    """Have compiled callers `wait`, and then use what `compile_for` left in another process."""
    dispatcher: Any = cast(_Kernel, kernel).func
    resolve = dispatcher.get_call_template

    def after_waiting(types: Any, named: Any) -> Any:
        wait()
        return resolve(types, named)

    dispatcher.get_call_template = after_waiting
    cast(_Kernel, kernel).for_kernels = _one_version_for_all_constants(dispatcher)


@functools.cache
def _read_module(name: str) -> tuple[bytes, frozenset[str]]:
    """Return a module's source, and the loaded modules of its package that it imports."""
    module = sys.modules[name]
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    package = name.partition(".")[0]
    return source, frozenset(
        imported
        for imported in _top_level_imports(source, module.__package__)
        if imported.partition(".")[0] == package and imported in sys.modules
    )


def _top_level_imports(source: bytes, package: str | None) -> Iterator[str]:
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            relative = "." * statement.level + (statement.module or "")
            parent = importlib.util.resolve_name(relative, package)
            yield parent
            yield from (f"{parent}.{alias.name}" for alias in statement.names)


@functools.cache
def _source_stamp(name: str) -> bytes:
    """Hash a module with all that it imports from its package, directly or not.

    Compiled code holds copies of the functions and constants that it uses, but numba on its
    own watches only the file that a function is written in.
    """
    reached = {name}
    while unseen := {found for module in reached for found in _read_module(module)[1]} - reached:
        reached |= unseen
    return hashlib.sha256(b"\0".join(_read_module(each)[0] for each in sorted(reached))).digest()


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Finds the code that was compiled beside the source before the install became read-only."""

    def ensure_cache_path(self) -> None:
        pass


class _ReadOnlyStorage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_ReadOnlyLocator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, which goes stale when any source that the function may use changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, _source_stamp(function.__module__)
        )

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a recompilation, nothing more
            super().save_overload(signature, result)


class _ReadOnlyInstallCache(_Cache):
    """Reads what the install holds, and keeps anything else in the user's cache, if any."""

    _impl_class = _ReadOnlyStorage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        try:
            self._writable = _Cache(function)
        except RuntimeError:  # numba found no folder to write in
            self._writable = caching.NullCache()

    def load_overload(self, signature: Any, context: Any) -> Any:
        installed = super().load_overload(signature, context)
        return installed or self._writable.load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        self._writable.save_overload(signature, result)


def _cache_for(function: Callable[..., Any]) -> _Cache:
    folder = Path(function.__code__.co_filename).parent
    beside_source = folder / "__pycache__"
    writable = os.access(beside_source if beside_source.exists() else folder, os.W_OK)
    return _Cache(function) if writable else _ReadOnlyInstallCache(function)
