"""``sparsight audit``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sparsight._text import printable
from sparsight.cli import options, outputs


@options.with_layout
def audit(
    data: options.Data,
    protocol: options.Protocol = None,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="A test set, to check against the first.")
    ] = None,
    out: options.OptionalReport = None,
    force: outputs.Force = False,
    *,
    layout: dict[str, Any],
) -> None:
    """Check a data set: counts, broken and blank images, duplicates, and shortcuts to the class."""
    from sparsight.audit import audit, presentation
    from sparsight.cli.display import progress_bar, show_table

    report = out and outputs.ReportFolder(out, [data, test], force=force)
    with progress_bar("Reading", None) as advance:
        found = audit(data, protocol=protocol, test=test, progress=advance, **layout)
    for table in presentation.tables(found):
        show_table(table)
    print(presentation.summary(found))
    print(presentation.headline(found))
    for problem in found.problems:
        print(f"- {printable(problem)}")
    if report:
        page = report.write(found.save)
        print(f"Wrote {printable(page)}, with results.json, problems.csv and tables/")
