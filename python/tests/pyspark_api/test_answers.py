"""Each function, operator and cast, and chains of calls, against what real Spark answered. See record.py."""

import os

import cases
import chains
import pytest
from cases import same
from pyspark.errors import PySparkException, UnsupportedOperationException

ANSWERS = cases.load(cases.RECORDED)
CASES = cases.cases()
REFUSED = "refused"


@pytest.fixture(scope="module")
def edge(spark):
    cases.prepare(spark).cache().createOrReplaceTempView("edge")
    return spark


def ask(spark, expression, ids):
    try:
        return cases.rows(spark, expression, CASES[expression], ids)
    except (PySparkException, OverflowError, ValueError) as error:
        if len(ids) > 1:
            return ask(spark, expression, ids[: len(ids) // 2]) + ask(spark, expression, ids[len(ids) // 2 :])
        return [REFUSED if isinstance(error, UnsupportedOperationException) else cases.RAISES]


def differences(spark, expression):
    answer = ANSWERS[expression]
    if answer == cases.RAISES:
        with pytest.raises(PySparkException):
            spark.sql(f"SELECT {expression} FROM edge")
        return
    for view, want in zip(["edge", "solid"], answer["schemas"], strict=False):
        if (got := cases.signature(spark.sql(f"SELECT {expression} FROM {view}"))) != want:
            yield view, got, want
    fine = [i for i, want in enumerate(answer["rows"]) if want != cases.RAISES]
    found = dict(zip(fine, ask(spark, expression, fine) if fine else [], strict=True))
    found |= {i: ask(spark, expression, [i])[0] for i in range(len(answer["rows"])) if i not in found}
    if 2 * list(found.values()).count(REFUSED) > len(found):
        yield "most rows", REFUSED, "an answer"
    for i, got in found.items():
        if got != REFUSED and not same(got, answer["rows"][i]):
            yield i, got, answer["rows"][i]


@pytest.mark.parametrize("expression", CASES)
def test_expression(edge, expression):
    assert list(differences(edge, expression)) == []


def test_chains(spark):
    """SLUICE_CHAINS says how many of the recorded ones to run."""
    frames = chains.inputs(spark)
    recorded = cases.CHAINS.read_text().split()[: int(os.environ.get("SLUICE_CHAINS", 200))]
    # No chain should raise, so one that did met a fault in Spark itself.
    answered = {seed: want for seed, want in enumerate(recorded) if want != chains.digest(cases.RAISES)}
    assert len(answered) > 0.99 * len(recorded)
    assert [
        seed for seed, want in answered.items() if chains.digest(chains.outcome(seed, *frames)) != want
    ] == []
