"""Tables as CSV and LaTeX."""

import csv
import io

from sparsight._text import printable, spreadsheet_text
from sparsight.report.sections import Table, is_missing

LATEX_START = "\\begin{table}\n\\centering\n\\caption"
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    # A bracket or star that starts a row would be taken as an argument of the rule or line break.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def to_csv(table: Table) -> str:
    """Numbers in full, and text that no spreadsheet runs."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [None if is_missing(cell) else spreadsheet_text(cell) for cell in row]
        for row in (table.columns, *table.rows)
    )
    return text.getvalue()


def to_latex(table: Table) -> str:
    """A ``table`` environment, which needs the booktabs package."""
    head, *body = (
        " & ".join(map(_escape, row)) + r" \\" for row in (table.columns, *table.shown_rows())
    )
    alignment = "".join("r" if numeric else "l" for numeric in table.numeric_columns())
    caption = ". ".join(filter(None, (table.title, table.note)))
    lines = (
        f"{LATEX_START}{{{_escape(caption)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    )
    return "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return printable(text).translate(_LATEX).replace("--", "-{}-{}")
