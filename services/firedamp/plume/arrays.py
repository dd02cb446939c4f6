"""The array types of this package. One that is part of a saved state is written exactly."""

import base64
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _written(array: NDArray[np.float64]) -> tuple[tuple[int, ...], str]:
    return array.shape, base64.b64encode(array.astype("<f8").tobytes()).decode()


def _read(written: tuple[tuple[int, ...], str]) -> NDArray[np.float64]:
    shape, text = written
    return np.frombuffer(base64.b64decode(text), "<f8").reshape(shape).copy()


Floats = Annotated[NDArray[np.float64], PlainValidator(_read), PlainSerializer(_written)]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
