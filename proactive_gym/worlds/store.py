"""The world file: arrays behind a JSON header, with a checksum over everything.

Layout: 8 magic bytes, a CRC-32 of all that follows it, the format version and the header's length
(three little-endian uint32), the header, then each array at a multiple of 64 bytes. One file can be
replaced atomically, so a process that has mapped the old one keeps it whole.
"""

import json
import math
import mmap
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from proactive_gym.utils.files import atomic_path

FORMAT_VERSION = 1
_MAGIC = b"PGYMWRLD"
_FRONT = struct.Struct("<8sIII")
_CHECKED_FROM = 12
_ALIGNMENT = 64


class DamagedWorldError(OSError):
    """A world file isn't as it was written."""


def write(path: Path, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    text = json.dumps({**header, "arrays": layout}).encode()
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        front = _FRONT.pack(_MAGIC, 0, FORMAT_VERSION, len(text)) + text
        file.write(front)
        checksum = zlib.crc32(front[_CHECKED_FROM:])
        for array in arrays.values():
            for part in (bytes(-file.tell() % _ALIGNMENT), raw_bytes(array)):
                file.write(part)
                checksum = zlib.crc32(part, checksum)
        file.seek(0)
        file.write(_FRONT.pack(_MAGIC, checksum, FORMAT_VERSION, len(text)))


def read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Map a world file. All of it is verified, since the compiled rules index it unchecked."""
    if path.stat().st_size < _FRONT.size:
        raise DamagedWorldError(f"{path} is cut short")
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    magic, checksum, version, length = _FRONT.unpack_from(mapped)
    if magic != _MAGIC or zlib.crc32(memoryview(mapped)[_CHECKED_FROM:]) != checksum:
        mapped.close()
        raise DamagedWorldError(f"{path} is damaged")
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has world format {version}: upgrade proactive-gym to read it")

    position = _FRONT.size + length
    header = json.loads(mapped[_FRONT.size : position])
    arrays = {}
    for name, (dtype, shape) in header.pop("arrays").items():
        position += -position % _ALIGNMENT
        arrays[name] = np.frombuffer(mapped, dtype, math.prod(shape), position).reshape(shape)
        position += arrays[name].nbytes
    return header, arrays


def raw_bytes(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def pack_strings(strings: list[str]) -> np.ndarray:
    return np.frombuffer(json.dumps(strings).encode(), np.uint8)


def unpack_strings(array: np.ndarray) -> tuple[str, ...]:
    return tuple(json.loads(array.tobytes()))
