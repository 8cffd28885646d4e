"""Finding the column that a name means."""

import re

from sluice.pyspark import _tree as tree
from sluice.pyspark._errors import invalid, refusal
from sluice.pyspark._plan.frame import Column, Frame

Found = tuple[Column, list[str]]  # and the fields to take from it


def among(columns: list[Column], parts: list[str]) -> Found | None:
    lower = [part.lower() for part in parts]
    qualified = [c for c in columns if [c.qualifier, c.name.lower()] == lower[:2]]
    matches = qualified or [c for c in columns if c.name.lower() == lower[0]]
    if len({column.id for column in matches}) > 1:
        raise invalid("AMBIGUOUS_REFERENCE", f"Reference `{'.'.join(parts)}` is ambiguous.")
    return (matches[0], parts[2 if qualified else 1 :]) if matches else None


def meant(frame: Frame, name: tree.Name) -> list[Found]:
    """Returns a DataFrame's column, once for each time that the frame came from that DataFrame."""
    origins = frame.origins.get(-1 if name.plan is None else name.plan, [])
    return [found for columns in origins if (found := among(columns, name.parts))]


def find(frame: Frame, name: tree.Name, with_dropped: bool) -> Found | None:
    tiers = [frame.columns, *(frame.dropped if with_dropped else []), frame.keys]
    if name.plan is None:
        return next(filter(None, (among(columns, name.parts) for columns in tiers)), None)
    wanted = meant(frame, name)
    for columns in tiers:
        present = {column.id: column for column in columns}
        matches = {column.id: (present[column.id], rest) for column, rest in wanted if column.id in present}
        # Spark Connect tells the sides apart where it can, and classic Spark never does.
        if len(matches) > 1 or any(column.twin and column.id in present for column, _ in wanted):
            message = (
                f"Column `{name.parts[0]}` is ambiguous: both sides of a join have it from one DataFrame. "
                "sluice.pyspark doesn't support that: use alias(), and name the column by a string."
            )
            raise invalid("AMBIGUOUS_COLUMN_REFERENCE", message)
        if matches:
            return matches.popitem()[1]
    return None


def starred(frame: Frame, star: tree.Star) -> list[Column] | None:
    """Returns None if the star is that of a struct."""
    if star.plan is not None:
        present = {column.id: column for column in frame.columns + frame.keys}
        origins = [found for found in frame.origins.get(star.plan, []) if all(c.id in present for c in found)]
        if len(origins) != 1:
            raise invalid(
                "CANNOT_RESOLVE_DATAFRAME_COLUMN", "This * isn't that of exactly one of the inputs."
            )
        return [present[column.id] for column in origins[0]]
    if star.pattern is not None:
        try:
            return [c for c in frame.columns if re.fullmatch(star.pattern, c.name, re.I | re.A)]
        except re.error:
            raise refusal(f"the pattern of names {star.pattern!r}") from None
    if not star.parts:
        return frame.columns
    shown = {column.id for column in frame.columns}
    columns = [key for key in frame.keys if key.id not in shown] + frame.columns
    return [c for c in columns if [c.qualifier] == [part.lower() for part in star.parts]] or None


def unresolved(frame: Frame, name: tree.Name) -> Exception:
    known = ", ".join(f"`{column.name}`" for column in frame.columns[:20])
    return invalid(
        "UNRESOLVED_COLUMN.WITH_SUGGESTION",
        f"A column with name `{'.'.join(name.parts)}` cannot be resolved. Did you mean one of [{known}]?",
    )
