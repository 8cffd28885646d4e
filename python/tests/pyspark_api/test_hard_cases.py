"""The hard cases, against what real Spark answered. See record.py."""

import cases
import hard
import pyarrow as pa
from pyspark.errors import PySparkException
from test_answers import same

# Spark works out even an unused column of rows that are written in the query. See "What differs" in the docs.
DOCUMENTED = ["SELECT count(*) FROM (SELECT CAST(name AS INT) FROM emp)"]


def test_only_the_documented_differ_and_few_are_refused(spark):
    answers, names = cases.load(hard.RECORDED), hard.prepare(spark)
    different, refused = [], []
    for case in hard.cases():
        try:
            got = hard.outcome(case, names)
        except (PySparkException, pa.ArrowInvalid) as error:  # createDataFrame lets Arrow's through
            if answers[case] != cases.RAISES:
                (refused if "sluice.pyspark doesn't support" in str(error) else different).append(
                    (case, error)
                )
        else:
            if not same(got, answers[case]):
                different.append((case, got, answers[case]))
    assert [found for found in different if found[0] not in DOCUMENTED] == []
    assert [found[0] for found in different] == DOCUMENTED
    assert len(refused) < 0.04 * len(answers), refused
