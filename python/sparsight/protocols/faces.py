"""The Extended Yale B and AR face sets: what their file names say, and their protocols."""

import re
from collections import defaultdict
from typing import Any

from sparsight.protocols.selection import Records, Selection

_YALE = re.compile(r"yaleB(\d\d)_P(\d\d)A([+-]\d{3})E([+-]\d\d)\.\w+", re.IGNORECASE)
_YALE_STRAY = re.compile(r"yaleB\d\d_P\d\d(_Ambient\.\w+|.*\.bad)", re.IGNORECASE)
_AR = re.compile(r"([MW]-\d{3})-(\d\d?)\.\w+", re.IGNORECASE)

_YALE_FACES, _YALE_PEOPLE, _YALE_SHOTS = 2414, 38, 16
_SHOTS_PER_SITTING = 13


def is_stray(name: str) -> bool:
    """Yale B's ambient frames were taken without a flash, and its bad ones were spoilt."""
    return _YALE_STRAY.fullmatch(name) is not None


def describe(name: str) -> dict[str, Any] | None:
    """The metadata of a face from either set, or None for any other name."""
    if match := _YALE.fullmatch(name):
        return {
            "person": f"yaleB{match[1]}",
            "pose": int(match[2]),
            "light_azimuth": int(match[3]),
            "light_elevation": int(match[4]),
        }
    if (match := _AR.fullmatch(name)) and 1 <= int(match[2]) <= 2 * _SHOTS_PER_SITTING:
        sitting, shot = divmod(int(match[2]) - 1, _SHOTS_PER_SITTING)
        return {
            "person": match[1].upper(),
            "shot": int(match[2]),
            "sitting": sitting + 1,
            "occlusion": None if shot < 7 else "sunglasses" if shot < 10 else "scarf",
        }
    return None


def yale_b(records: Records, seed: int) -> Selection:
    faces = _having("light_azimuth", records)
    n_people = len({records[face]["person"] for face in faces})
    fault = (
        f"it has {len(faces):,} faces of {n_people} people named like "
        f"yaleB01_P00A+000E+00.pgm, not {_YALE_FACES:,} of {_YALE_PEOPLE}"
    )
    is_whole = (len(faces), n_people) == (_YALE_FACES, _YALE_PEOPLE)
    return Selection("person", faces, [], _YALE_SHOTS, "" if is_whole else fault)


def ar(records: Records, seed: int) -> Selection:
    faces, shots = _having("sitting", records), defaultdict(list)
    for face in faces:
        shots[records[face]["person"]].append(records[face]["shot"])
    problems = [
        f"{person}-{shot:02} is {'there more than once' if shot in found else 'missing'}"
        for person, found in shots.items()
        for shot in range(1, 2 * _SHOTS_PER_SITTING + 1)
        if found.count(shot) != 1
    ]
    more = f" and {len(problems) - 5:,} more" if len(problems) > 5 else ""
    fault = ", ".join(problems[:5]) + more if faces else "it has no files named like M-001-01.bmp"
    sittings = (2, 1) if seed % 2 else (1, 2)
    train, test = ([face for face in faces if records[face]["sitting"] == n] for n in sittings)
    return Selection("person", train, test, fault=fault)


def _having(key: str, records: Records) -> list[int]:
    return [position for position, record in enumerate(records) if key in record]
