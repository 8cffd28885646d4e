"""The format text, in which each line is a row."""

import glob
import json
from collections.abc import Mapping
from pathlib import Path

from pyspark.sql import types as t

from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan.frame import Frame, scan
from sluice.pyspark._types import STRING
from sluice.pyspark._values import fill, quoted

# Lines are written as CSV of one column with no quotes, which refuses text that has the separator.
AS_CSV = {
    "sep": "\x1f",
    "quote": "",
    "emptyvalue": "",
    "ignoreleadingwhitespace": "false",
    "ignoretrailingwhitespace": "false",
    "extension": "txt",
}
_COMPRESSED = (".gz", ".bz2", ".deflate", ".lz4", ".snappy", ".zst")


def _files(pattern: str) -> list[Path]:
    if ":" in pattern:
        raise refusal("the format text outside the local disk")
    if not (found := sorted(map(Path, glob.glob(pattern)))):
        raise invalid("PATH_NOT_FOUND", f"Path does not exist: {Path(pattern).absolute()}.")
    files = [file for path in found for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    files = [file for file in files if file.name[0] not in "_."]
    if not files or any(file.is_dir() or file.suffix in _COMPRESSED for file in files):
        raise refusal(f"the format text for no files, compressed ones or nested folders: {pattern}")
    return files


def read(options: Mapping[str, str], declared: t.StructType | None) -> Frame:
    if others := options.keys() - {"path", "paths", "wholetext"}:
        raise refusal(f"the option {others.pop()} of the format text")
    if declared is not None and [f.dataType for f in declared] != [STRING]:
        raise invalid("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "The format text has one column, a STRING.")
    patterns = json.loads(options["paths"]) if "paths" in options else [options.get("path", "")]
    files = ", ".join(quoted(glob.escape(str(file.absolute()))) for p in patterns for file in _files(p))
    rows = "content"
    if options.get("wholetext", "").lower() != "true":
        lines = r"string_split_regex(regexp_replace(content, '^\x{feff}', ''), '\r\n?|\n')"
        rows = "unnest" + fill("CASE WHEN @0[-1] = '' THEN @0[:-2] ELSE @0 END", lines)
    schema = t.StructType([t.StructField(declared.names[0] if declared else "value", STRING)])
    return scan(f"(SELECT {rows} FROM read_text([{files}]))", schema)
