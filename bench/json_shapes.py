"""JSON in the shapes that are hard to read quickly, written by json.dumps: with spaces and \\u escapes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from bench.files import File
from bench.timing import Setup
from bench.workloads import Workload, select

Row = dict[str, Any]

ENGLISH = "the quick brown fox jumps over a lazy dog error request user value order payment failed retry"
LANGUAGES = [
    "привет мир заказ доставка оплата товар отличный быстро спасибо магазин не на",
    "東京 天気 とても 良い です ありがとう ございます 😀 注文",
    "le café est très bon et la crème brûlée déjà servie à côté du marché",
]
# A file repeats this share of its rows, which is far more than a processor can learn.
REPEATS = 20


@dataclass(frozen=True)
class Dumped(File):
    row: Callable[[Random], Row] = field(kw_only=True)
    indent: int | None = None  # for a file that ends in .json, which is one array

    def path(self, setup: Setup) -> Path:
        rows = setup.scaled(self.rows)
        path = setup.data / f"{self.name}-{rows}.{self.ending}"
        if not path.exists():
            random = Random(1)
            start, between, end = ("[", ",\n", "]") if self.ending == "json" else ("", "\n", "\n")
            some = between.join(
                json.dumps(self.row(random), indent=self.indent) for _ in range(rows // REPEATS + 1)
            )
            partial = path.with_name(f"partial-{path.name}")
            setup.data.mkdir(parents=True, exist_ok=True)
            partial.write_text(start + between.join([some] * REPEATS) + end)
            partial.rename(path)
        return path


def words(r: Random, most: int, language: str = ENGLISH) -> str:
    return " ".join(r.choices(language.split(), k=r.randint(1, most)))


def event(r: Random, text: str = "") -> Row:
    return {
        "id": r.randrange(10**7),
        "kind": r.choice(["view", "view", "click", "cart", "buy"]),
        "ms": r.randrange(100_000) / 100,
        "text": (text or words(r, 8)) + (" timeout" if r.random() < 0.001 else ""),
    }


def visit(r: Random) -> Row:
    return event(r) | {
        "user_id": r.randrange(10**6),
        "ok": r.random() < 0.5,
        "country": r.choice(["DE", "US", "BR"]),
        "session": f"{r.getrandbits(64):016x}",
        "score": r.random(),
        "created_at": f"2024-01-{r.randint(1, 28):02}T10:{r.randrange(60):02}:00Z",
        "referrer": r.choice([None, f"https://example.com/{words(r, 1)}"]),
    }


def escaped(r: Random) -> Row:
    return event(r, words(r, 45, r.choice(LANGUAGES)))


def traces(r: Random) -> Row:
    endings = ["", ' "quoted"', "\t", " C:\\tmp"]
    return event(r, "\n".join(words(r, 6) + r.choice(endings) for _ in range(r.randint(3, 60))))


def shuffled(r: Random) -> Row:
    row = visit(r)
    return dict(r.sample(list(row.items()), len(row)))


def optional(r: Random) -> Row:
    return {key: value for key, value in visit(r).items() if r.random() < 0.6}


def basket(r: Random) -> Row:
    items = [
        {"sku": f"S-{r.randrange(9000)}", "qty": r.randint(1, 12), "tags": words(r, 3).split()[1:]}
        for _ in range(r.randrange(7))
    ]
    return event(r) | {"items": items}


VISIT = ("max(user_id)", "max(session)", "avg(score)", "max(referrer)", "max(created_at)")
BASKET = ("sum(array_length(items))",)
# Each file, and what a full scan computes besides that of every event.
SHAPES = [
    (Dumped("escaped", 800_000, {}, "jsonl", row=escaped), ()),
    (Dumped("traces", 500_000, {}, "jsonl", row=traces), ()),
    (Dumped("shuffled", 1_500_000, {}, "jsonl", row=shuffled), VISIT),
    (Dumped("optional", 2_500_000, {}, "jsonl", row=optional), VISIT),
    (Dumped("baskets", 1_600_000, {}, "jsonl", row=basket), BASKET),
    (Dumped("indented", 1_000_000, {}, "json", row=basket, indent=2), BASKET),
]

HARD = {
    f"{file.name}-{name}": Workload(file, sql, typed=False)
    for file, more in SHAPES
    for name, sql in {
        "search": f"{select('max(id)', 'avg(ms)')} WHERE text LIKE '%timeout%'",
        "selective": f"{select('max(id)', 'max(text)')} WHERE ms < 1",
        "full": select("max(id)", "max(kind)", "avg(ms)", "max(text)", *more),
    }.items()
}
