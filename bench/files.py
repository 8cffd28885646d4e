"""The files that the benchmark reads. DuckDB generates them from hashes of the row number."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb

from bench.timing import Setup


@dataclass(frozen=True)
class File:
    name: str
    rows: int
    # Each column's type, and the SQL for its value. There, i is the row number and {r} a random integer.
    columns: dict[str, tuple[str, str]] = field(repr=False)
    ending: str = "csv"
    copy_options: str = ""

    @property
    def types(self) -> dict[str, str]:
        return {name: kind for name, (kind, _) in self.columns.items()}

    @property
    def ddl(self) -> str:
        return ", ".join(f"{name} {kind}" for name, kind in self.types.items())

    def path(self, setup: Setup) -> Path:
        """Generate the file, unless an earlier run left it."""
        rows = setup.scaled(self.rows)
        path = setup.data / f"{self.name}-{rows}.{self.ending}"
        if not path.exists():
            values = ", ".join(
                f"{value.replace('{r}', f'(hash(i, {n}) >> 1)::BIGINT')} AS {name}"
                for n, (name, (_, value)) in enumerate(self.columns.items())
            )
            partial = path.with_name(f"partial-{path.name}")
            setup.data.mkdir(parents=True, exist_ok=True)
            options = f"({self.copy_options})" if self.copy_options else ""
            duckdb.sql(f"COPY (SELECT {values} FROM range({rows}) t(i)) TO {quote(partial)} {options}")
            partial.rename(path)
        return path

    def megabytes(self, setup: Setup) -> str:
        size = self.path(setup).stat().st_size / 1e6
        return f"{size:,.0f} MB" if size >= 10 else f"{size:.1f} MB"


def quote(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def one_of(*values: str | int) -> str:
    return f"{list(values)}[1 + {{r}} % {len(values)}]"


def instant(milliseconds: str) -> tuple[str, str]:
    return "TIMESTAMP", f"strftime(epoch_ms({milliseconds}), '%Y-%m-%dT%H:%M:%S.%gZ')"


def day(first: str, days: int) -> tuple[str, str]:
    return "DATE", f"DATE '{first}' + ({{r}} % {days})::INT"


def sometimes_null(value: str) -> str:
    return f"if(({{r}} >> 40) % 10 = 0, NULL, {value})"


STAMPS = [f"c{n}" for n in range(100)]

# The shape of SPARK-30323's experiment, at four times its rows.
WIDE = File(
    "wide", 400_000, {"k": ("INT", "i % 1000")} | dict.fromkeys(STAMPS, instant("{r} % 1700000000000"))
)

ORDERS = File(
    "orders",
    8_000_000,
    {
        "id": ("BIGINT", "i"),
        "customer": ("INT", "{r} % 150000"),
        "qty": ("INT", "1 + {r} % 50"),
        "price": ("DOUBLE", "{r} % 10000000 / 100"),
        "discount": ("DOUBLE", "{r} % 11 / 100"),
        "flag": ("STRING", one_of("A", "N", "R")),
        "shipped": day("2018-01-01", 2500),
        "due": day("2018-02-01", 2500),
        "carrier": ("STRING", one_of("AIR", "MAIL", "RAIL", "SHIP", "TRUCK")),
        "note": ("STRING", "left(md5(i::TEXT), 12 + {r} % 20)"),
    },
)

# Long quoted text, with doubled quotes in every row and a line break in one of fifty.
LOGS = File(
    "logs",
    5_000_000,
    {
        "seen": instant("1700000000000 + 7 * i"),
        "status": ("INT", one_of(200, 200, 200, 301, 404, 500)),
        "host": ("STRING", "'web-' || {r} % 200"),
        "message": (
            "STRING",
            """printf('GET "/p/%s", from %s, %s%s', md5(i::TEXT), md5({r}::TEXT),
                      if({r} % 1000 = 0, 'upstream timeout', 'ok'),
                      if(({r} >> 20) % 50 = 0, E'\\n  at handler', ''))""",
        ),
        "ms": ("DOUBLE", "{r} % 100000 / 100"),
    },
)

# CRLF, and quotes around every field.
EXPORT = File(
    "export",
    8_000_000,
    {
        "account": ("BIGINT", "400000000000 + {r} % 9000000"),
        "booked": day("2020-01-01", 1800),
        "cents": ("BIGINT", "{r} % 2000000 - 1000000"),
        "rate": ("DOUBLE", "({r} % 4000 - 2000) / 1000"),
        "payee": ("STRING", "printf('Shop %d, Ltd', {r} % 5000)"),
    },
    copy_options=r"NEW_LINE '\r\n', FORCE_QUOTE *",
)

# Nulls, text that is quoted or isn't ASCII, and doubles with all 17 digits.
PLACES = File(
    "places",
    3_000_000,
    {
        "id": ("BIGINT", "i"),
        "city": (
            "STRING",
            sometimes_null(one_of("Zürich", "São Paulo", "東京", "Київ", "Austin, TX", "Oslo")),
        ),
        "label": (
            "STRING",
            one_of('Café "Le Nord" ', "Bäckerei ", "書店 ", "Depot ") + " || ({r} >> 8) % 90000",
        ),
        "lat": ("DOUBLE", sometimes_null("{r} / 2 ** 63 * 180 - 90")),
        "lon": ("DOUBLE", sometimes_null("{r} / 2 ** 63 * 360 - 180")),
        "visits": ("BIGINT", sometimes_null("{r} % 100000")),
        "opened": day("2000-01-01", 9000),
        "zone": ("INT", "{r} % 1000"),
    },
)

# The last column is text that isn't ASCII.
VISITS = File(
    "visits",
    8_000_000,
    {name: ORDERS.columns[name] for name in ("id", "customer", "price", "shipped", "note")}
    | {
        "city": (
            "STRING",
            one_of("Zürich", "São Paulo", "東京", "Київ", "Αθήνα", "Malmö") + " || ' ' || ({r} >> 8) % 20",
        )
    },
)

# Nothing but doubles with all 17 digits.
POINTS = File("points", 4_000_000, {f"x{n}": ("DOUBLE", f"{{r}} / 2 ** 63 * {10**n}") for n in range(6)})

# JSON Lines with a nested object, a list, and escaped quotes in every row.
EVENTS = File(
    "events",
    2_500_000,
    {
        "id": ("BIGINT", "i"),
        "seen": ("STRING", instant("1700000000000 + 7 * i")[1]),
        "kind": ("STRING", one_of("view", "view", "click", "cart", "buy")),
        "visitor": (
            "STRUCT<id: BIGINT, country: STRING, agent: STRING>",
            f"""struct_pack(id := {{r}} % 500000, country := {one_of("DE", "US", "BR", "JP", "GH", "NO")},
                            agent := 'Mozilla/5.0 (' || left(md5(i::TEXT), 20) || ')')""",
        ),
        "message": (
            "STRING",
            """printf('GET "/p/%s", %s', md5({r}::TEXT), if({r} % 1000 = 0, 'upstream timeout', 'ok'))""",
        ),
        "ms": ("DOUBLE", "{r} % 100000 / 100"),
        "tags": ("ARRAY<BIGINT>", "[{r} % 100, ({r} >> 8) % 100]"),
    },
    ending="jsonl",
)

# PLACES as JSON Lines, with line breaks in some text, and lists of objects that vary in length.
SHOPS = File(
    "shops",
    1_500_000,
    PLACES.columns
    | {
        "review": (
            "STRING",
            sometimes_null(
                "repeat("
                + one_of("très bien ", "ok ", "おいしい ")
                + ", 1 + ({r} >> 8) % 9) || if({r} % 5 = 0, E'\\n', '')"
            ),
        ),
        "items": (
            "ARRAY<STRUCT<sku: STRING, qty: BIGINT, price: DOUBLE>>",
            """[struct_pack(sku := 'S-' || ({r} >> n) % 9000, qty := 1 + ({r} >> 9 + n) % 9,
                            price := ({r} >> 20 + n) % 10000 / 100) for n in range({r} % 5)]""",
        ),
    },
    ending="jsonl",
)

FILES = {
    "wide": WIDE,
    "wide-original": replace(WIDE, rows=100_000),
    "orders": ORDERS,
    "logs": LOGS,
    "export": EXPORT,
    "places": PLACES,
    "visits": VISITS,
    "points": POINTS,
    "events": EVENTS,
    "shops": SHOPS,
    "small": replace(ORDERS, rows=10_000),
    "medium": replace(ORDERS, rows=2_000_000),
    "gzip": replace(ORDERS, rows=2_000_000, ending="csv.gz"),
    "logs-gzip": replace(LOGS, rows=2_000_000, ending="csv.gz"),
    "zstd": replace(ORDERS, rows=2_000_000, ending="csv.zst"),
    "parquet": replace(ORDERS, rows=2_000_000, ending="parquet"),
}
