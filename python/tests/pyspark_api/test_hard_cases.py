"""The hard cases, against what real Spark answered. See record.py."""

import cases
import hard

# See "What may differ" in the docs.
DOCUMENTED = {
    # Spark's optimizer decides whether a bad value is worked out.
    "SELECT array(id, CAST(s AS INT))[0] FROM raw",
    "SELECT CAST(name AS INT) + NULL FROM emp",
    "SELECT 1 / 0 FROM raw WHERE id > 10",
    "SELECT id FROM raw WHERE id > 10 AND n = 'x'",
    # Spark promises no order for first, and beside a distinct aggregate it has another.
    "SELECT count(*), count(1), count(DISTINCT n), SUM(N), Max(s), mean(n), std(n), first(id) FROM raw",
}


def test_only_the_documented_differ_and_few_are_refused(spark):
    answers, names = cases.load(hard.RECORDED), hard.prepare(spark)
    found = {"answered": {}, "refused": {}, "different": {}}
    for case in hard.cases():
        verdict, got = hard.verdict(case, names, answers[case])
        found[verdict][case] = got, answers[case]
    assert {case: both for case, both in found["different"].items() if case not in DOCUMENTED} == {}
    assert found["different"].keys() == DOCUMENTED
    assert len(found["refused"]) < 0.05 * len(answers), found["refused"]
