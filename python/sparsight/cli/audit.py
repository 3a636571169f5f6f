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
    check_labels: Annotated[
        bool, Option(help="Look for wrong labels, which takes a few times as long as a fit.")
    ] = True,
    deep: options.Deep = None,
    force: outputs.Force = False,
    *,
    layout: dict[str, Any],
) -> None:
    """Check a data set: broken and blank images, wrong labels, duplicates, and shortcuts."""
    from sparsight.audit import audit, presentation
    from sparsight.cli.display import progress_bar, show_table

    report = out and outputs.ReportFolder(out, [data, test], force=force)
    with progress_bar("Checking", None) as advance:
        found = audit(
            data,
            protocol=protocol,
            test=test,
            check_labels=check_labels,
            deep=deep,
            progress=advance,
            **layout,
        )
    for table in presentation.tables(found):
        show_table(table)
    print(presentation.summary(found))
    print(presentation.headline(found))
    for problem in found.problems:
        print(f"- {printable(problem)}")
    if report:
        page = report.write(found.save)
        print(f"Wrote {printable(page)}, with results.json, problems.csv and tables/")
