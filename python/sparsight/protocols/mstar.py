"""The four usual experiments on MSTAR, as the chips that each side must have."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sparsight.protocols.selection import Records, Selection

# For each target, its number of chips; by serial, where the discs have several vehicles.
Counts = dict[str, int | dict[str, int]]


@dataclass(frozen=True)
class MstarProtocol:
    """Selects chips by target, serial, angle and scene, and checks the published counts."""

    train: Counts
    test: Counts
    test_depression: int = 15
    train_depression: int = 17

    def __call__(self, records: Records, seed: int = 0) -> Selection:
        by_target = defaultdict(list)
        for position, chip in enumerate(records):
            # Scenes 2 and 3 show articulated vehicles.
            if "target" in chip and chip.get("scene", 1) == 1:
                by_target[chip["target"]].append(position)
        if not by_target:
            raise ValueError("it has no MSTAR chips: no folder or header names an MSTAR target")
        found, report = Selection("target", [], []), []
        for side, chosen, counts, depression in [
            ("train", found.train, self.train, self.train_depression),
            ("test", found.test, self.test, self.test_depression),
        ]:
            problems = []
            for target, count in counts.items():
                chips = [i for i in by_target[target] if _is_at(records[i], depression, side)]
                chips, wrong = _select({i: records[i].get("serial") for i in chips}, count)
                chosen += chips
                problems += [f"{target}{text}" for text in wrong]
            if problems:
                report.append(f"to {side} at {depression} degrees, {', '.join(problems)}")
        return found._replace(fault=f"chips (found/needed) {'; '.join(report)}" if report else "")


def _is_at(chip: Mapping[str, Any], depression: int, side: str) -> bool:
    """In copies that have lost the angle, train/ and test/ stand for it."""
    return chip["depression"] == depression if "depression" in chip else chip.get("split") == side


def _select(serials: dict[int, Any], count: int | dict[str, int]) -> tuple[list[int], list[str]]:
    """The wanted ones among a target's chips at one angle, and what is wrong with their number."""
    if isinstance(count, int):
        return list(serials), [] if len(serials) == count else [f" {len(serials)}/{count}"]
    chips = [chip for chip, serial in serials.items() if serial in {None, *count}]
    found = Counter(serials[chip] for chip in chips)
    if None not in found:
        short = [serial for serial in count if found[serial] != count[serial]]
        return chips, [f" {serial} {found[serial]}/{count[serial]}" for serial in short]
    total = sum(count.values())
    problem = f" {'+'.join(count)} {len(chips)}/{total} (no folder gives their serials)"
    return chips, [] if len(chips) == total else [problem]


_TRAIN: Counts = {
    "2S1": 299,
    "BMP2": {"9563": 233},
    "BRDM2": 298,
    "BTR60": 256,
    "BTR70": 233,
    "D7": 299,
    "T62": 299,
    "T72": {"132": 232},
    "ZIL131": 299,
    "ZSU234": 299,
}
_TEST: Counts = {
    "2S1": 274,
    "BMP2": {"9563": 195},
    "BRDM2": 274,
    "BTR60": 195,
    "BTR70": 196,
    "D7": 274,
    "T62": 273,
    "T72": {"132": 196},
    "ZIL131": 274,
    "ZSU234": 274,
}
_T72_VARIANTS = dict.fromkeys(["A04", "A05", "A07", "A32", "A62", "A63", "A64"], 274) | {"A10": 271}

MSTAR_PROTOCOLS = {
    "mstar-paper": MstarProtocol(
        train={**_TRAIN, "BMP2": {"C21": 233}},
        test={
            **_TEST,
            "BMP2": {"9563": 195, "9566": 196, "C21": 196},
            "T72": {"132": 196, "812": 195, "S7": 191},
        },
    ),
    "mstar-soc": MstarProtocol(train=_TRAIN, test=_TEST),
    "mstar-depression": MstarProtocol(
        train={target: _TRAIN[target] for target in ("2S1", "BRDM2", "T72", "ZSU234")},
        test={"2S1": 288, "BRDM2": 287, "T72": {"A64": 288}, "ZSU234": 288},
        test_depression=30,
    ),
    "mstar-variants": MstarProtocol(
        train={target: _TRAIN[target] for target in ("BMP2", "BRDM2", "BTR70", "T72")},
        test={"T72": _T72_VARIANTS},
    ),
}
