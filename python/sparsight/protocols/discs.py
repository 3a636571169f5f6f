"""What the folder names and headers of the MSTAR discs say about a chip."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The serials that tell vehicles of one type apart.
_SERIALS = {
    **dict.fromkeys(["9563", "9566", "C21"], "BMP2"),
    **dict.fromkeys(["C71"], "BTR70"),
    **dict.fromkeys(["132", "812", "S7"], "T72"),
    **dict.fromkeys(["A04", "A05", "A07", "A10", "A32", "A62", "A63", "A64"], "T72"),
}
# Matches a name with its punctuation removed: BRDM_2, zsu23-4_gun, SN_C21, A64, BMP2(SN_9563).
_VEHICLE = re.compile(
    r"(?P<target>BMP2|BTR70|T72|BTR60|2S1|BRDM2|D7|T62|ZIL131|ZSU234|SLICE?Y)?"
    r"(?:TANK|TRANSPORT|GUN|TRUCK|BULLDOZER)?"
    rf"(?:(?:SN)?(?P<serial>{'|'.join(_SERIALS)}))?"
)
_CONDITION = re.compile(r"(?P<depression>\d+)DEG|SCENE(?P<scene>\d+)|COL\d+|TRAIN|TEST")
_RAW_NAME = re.compile(r"h[a-z]\d{5}\.\d{3,4}", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    """What a folder's path says about the chips in it: target, serial, depression and scene."""

    facts: dict[str, Any]

    @property
    def on_disc(self) -> bool:
        return "depression" in self.facts and "target" in self.facts


def locate(parts: tuple[str, ...]) -> Place:
    """Read a folder's path from its end, for as long as the names are those of the discs."""
    facts: dict[str, Any] = {}
    for part in reversed(parts):
        if condition := _CONDITION.fullmatch(_plain(part)):
            facts = {key: int(text) for key, text in condition.groupdict().items() if text} | facts
        elif vehicle := _vehicle(part):
            facts = vehicle | facts
        else:
            break
    # Alone, "132" or "s7" is more likely a class of some other data set.
    if "depression" not in facts and not any(_names_target(part) for part in parts[-2:]):
        return Place({})
    return Place(facts)


def class_folder(parts: tuple[str, ...]) -> str | None:
    """For a target that the discs lack: its folder, below an angle's or else just above it."""
    angles = [i for i, part in enumerate(parts) if re.fullmatch(r"\d+DEG", _plain(part))]
    nearby = parts[angles[0] :] + parts[: angles[0]][::-1] if angles else ()
    return next((part for part in nearby if not _CONDITION.fullmatch(_plain(part))), None)


def describe(place: Place, header: dict[str, str] | None = None) -> dict[str, Any]:
    """A chip's metadata. A raw chip's header outranks its folder."""
    facts = dict(place.facts)
    if header is None:
        return facts
    facts |= _vehicle(header.get("TargetType", ""))
    serial = _plain(header.get("TargetSerNum", ""))
    if serial and (serial in _SERIALS or "serial" not in facts):
        facts["serial"] = serial
    angles: list[tuple[str, str, Callable[[float], float]]] = [
        ("depression", "DesiredDepression", round),
        ("azimuth", "TargetAz", float),
    ]
    for fact, key, convert in angles:
        if number := re.match(r"[+-]?\d{1,3}(\.\d*)?", header.get(key, "")):
            facts[fact] = convert(float(number[0]))
    return facts | {"header": header}


def is_raw_name(name: str) -> bool:
    return _RAW_NAME.fullmatch(name) is not None


def preview_stems(chips: Iterable[Path]) -> set[str]:
    """The stems, in lower case, that pictures of these raw chips would have."""
    return {name.lower() for file in chips for name in (file.name, file.stem)}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.upper())


def _names_target(name: str) -> bool:
    match = _VEHICLE.fullmatch(_plain(name))
    return bool(match and match["target"])


def _vehicle(name: str) -> dict[str, str]:
    match = _VEHICLE.fullmatch(_plain(name))
    if not match or not (match["target"] or match["serial"]):
        return {}
    target = (match["target"] or _SERIALS[match["serial"]]).replace("SLICEY", "SLICY")
    return {"target": target} | ({"serial": match["serial"]} if match["serial"] else {})
