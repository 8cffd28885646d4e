"""Tables as Spark's show() lays them out, and as HTML."""

import html
import re
import unicodedata

import pyarrow as pa

from sluice._text import text

_MIN_WIDTH = 3

# Spark escapes the named characters. The other controls are escaped too, or data could drive the terminal.
_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))} | {
    ord(char): "\\" + name for char, name in zip("\n\r\t\f\b\v\a", "nrtfbva", strict=True)
}


def plain(table: pa.Table) -> str:
    """Returns a plan or a definition as it is."""
    lines = "\n".join(table.column(0).to_pylist()).split("\n")
    return "\n".join(line.translate(_ESCAPES) for line in lines)


def grid(table: pa.Table, rows: int, truncate: int, half: str = "") -> str:
    """Lays out the first rows of a table, which has one more if there are more."""
    lines = _cells(table, rows, truncate, half)
    widths = [max(_MIN_WIDTH, *map(_width, column)) for column in zip(*lines, strict=True)]
    rule = "+" + "+".join("-" * width for width in widths) + "+\n"
    header, *body = (
        "|"
        + "|".join(_pad(cell, w, right=truncate > 0) for cell, w in zip(line, widths, strict=True))
        + "|\n"
        for line in lines
    )
    return rule + header + rule + "".join(body) + rule + _footer(table, rows)


def vertical(table: pa.Table, rows: int, truncate: int, half: str = "") -> str:
    names, *records = _cells(table, rows, truncate, half)
    if not records:
        return "(0 rows)"
    name_width = max(_MIN_WIDTH, *map(_width, names))
    value_width = max(_MIN_WIDTH, *(_width(cell) for record in records for cell in record))
    out = []
    for number, record in enumerate(records):
        out.append(f"-RECORD {number}".ljust(name_width + value_width + 5, "-") + "\n")
        for name, cell in zip(names, record, strict=True):
            out.append(f" {_pad(name, name_width)} | {_pad(cell, value_width)} \n")
    return "".join(out) + _footer(table, rows)


def web(table: pa.Table, rows: int, truncate: int, half: str = "") -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    names, *records = _cells(table, rows, truncate, half)
    body = "".join(line("td", record) for record in records)
    # The classes keep a notebook from reading two dollar signs as a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore">\n<thead>{line("th", names)}</thead>\n'
        f"<tbody>{body}</tbody>\n</table>\n{_footer(table, rows)}"
    )


def _footer(table: pa.Table, rows: int) -> str:
    return f"only showing top {rows} {'row' if rows == 1 else 'rows'}" if table.num_rows > rows else ""


def _cells(table: pa.Table, rows: int, truncate: int, half: str) -> list[list[str]]:
    columns = [
        [
            name.translate(_ESCAPES),
            *(_cut(text(value).translate(_ESCAPES), truncate, half) for value in column),
        ]
        for name, column in zip(table.column_names, table.slice(0, rows).columns, strict=True)
    ]
    return [list(line) for line in zip(*columns, strict=True)]


def _cut(cell: str, limit: int, half: str) -> str:
    """Writes half for a character that is cut in two."""
    units = cell.encode("utf-16-le")  # Spark counts as Java does
    if limit <= 0 or len(units) <= 2 * limit:
        return cell
    dots = "..." if limit > 3 else ""
    kept = units[: 2 * (limit - len(dots))].decode("utf-16-le", "surrogatepass")
    return re.sub("[\ud800-\udbff]", half, kept) + dots


def _width(cell: str) -> int:
    return sum(2 if char > "\uffff" or unicodedata.east_asian_width(char) in "WF" else 1 for char in cell)


def _pad(cell: str, width: int, right: bool = False) -> str:
    spaces = " " * (width - _width(cell))
    return spaces + cell if right else cell + spaces
