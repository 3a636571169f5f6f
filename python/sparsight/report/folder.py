"""The files of a report."""

import json
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from sparsight._files import replacing
from sparsight.report.exports import LATEX_START, to_csv, to_latex
from sparsight.report.page import to_html
from sparsight.report.sections import Confusion, Curves, Section, Table

PAGE = "report.html"
#: Every report has the first two. The last stands for the tables, whose names vary.
USUAL_FILES = (PAGE, "results.json", "tables/.csv")

# The page lists the files that came with it, each with its checksum.
_LIST = re.compile(rb'<meta name="sparsight-files" content="([^"]*)">')
_LISTED = re.compile(r"(?:^| )((?:tables/)?[\w-]+\.(?:csv|tex|json)):(\d+)")
_POLICY = b"content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n<title>"


def write_report(
    folder: str | os.PathLike[str],
    *,
    title: str,
    lead: str,
    sections: Sequence[Section],
    results: Mapping[str, Any],
    headline: str = "",
    warnings: Sequence[str] = (),
    listings: Sequence[Table] = (),
) -> Path:
    """Write report.html, results.json and tables/, and return the page's path.

    `listings` are too long for the page, and become CSV files beside it.
    """
    files = {
        "results.json": json.dumps(results, indent=2, default=_plain) + "\n",
        **{f"{listing.name}.csv": to_csv(listing) for listing in listings},
    }
    for section in sections:
        table = section.table() if isinstance(section, Curves | Confusion) else section
        if isinstance(table, Table):
            files[f"tables/{table.name}.csv"] = to_csv(table)
            files[f"tables/{table.name}.tex"] = to_latex(table)
    encoded = {name: text.encode() for name, text in files.items()}
    listed = " ".join(f"{name}:{zlib.crc32(content)}" for name, content in encoded.items())
    page = to_html(title, headline, lead, warnings, sections, listed)
    return replace_report(Path(folder), {PAGE: page.encode(), **encoded})


def read_report(folder: Path) -> dict[str, bytes]:
    """The files of the report in a folder, if it has one, less those that were changed since."""
    page = _content(folder / PAGE)
    if _POLICY not in page:
        return {}
    if (listed := _LIST.search(page)) is None:
        return {PAGE: page, **_unlisted_files(folder)}
    checksums = dict(_LISTED.findall(listed[1].decode("ascii", "replace")))
    files = {name: _content(folder / name) for name in checksums}
    own = {name: text for name, text in files.items() if str(zlib.crc32(text)) == checksums[name]}
    return {PAGE: page, **own}


def replace_report(folder: Path, files: Mapping[str, bytes]) -> Path:
    """Nothing of an earlier report stays, and nothing goes until every new file is written."""
    stale = read_report(folder).keys() - files.keys()
    with ExitStack() as drafts:
        for name, content in files.items():
            with drafts.enter_context(replacing(folder / name)).open("wb") as draft:
                draft.write(content)
                # A full disk may show only now.
                draft.flush()
                os.fsync(draft.fileno())
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    return folder / PAGE


def _unlisted_files(folder: Path) -> dict[str, bytes]:
    """Those of a report of version 0.1, known by how they start."""
    starts = {"results.json": b'{\n  "', "predictions.csv": b"path,", "problems.csv": b"Problem,"}
    for table in folder.glob("tables/*.tex"):
        if _content(table).startswith(LATEX_START.encode()) and table.with_suffix(".csv").exists():
            starts |= {f"tables/{table.stem}.{suffix}": b"" for suffix in ("tex", "csv")}
    files = {name: _content(folder / name) for name in starts}
    return {name: text for name, text in files.items() if text.startswith(starts[name])}


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
