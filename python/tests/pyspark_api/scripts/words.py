"""Counts words, with each kind of Python function."""

import sys
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession, Window
from pyspark.sql.functions import col, desc, explode, length, lower, pandas_udf, row_number, split, udf

folder = Path(sys.argv[1])
(folder / "poem.txt").write_text("The cat, the hat.\r\n\r\nA cat naps; the café waits")
spark = SparkSession.builder.master("local[2]").getOrCreate()
SKIPPED = {"a", ""}


@udf(returnType="boolean")
def counts(word):
    return word not in SKIPPED


@udf
def vowels(word):
    return sum(letter in "aeiou" for letter in word)


@pandas_udf("double")
def spread(sizes: pd.Series) -> float:
    return sizes.max() - sizes.min()


def share(part: pd.DataFrame) -> pd.DataFrame:
    return part.assign(share=part["count"] / part["count"].sum())


lines = spark.read.text(str(folder / "poem.txt"))
words = lines.select(explode(split(lower("value"), r"[^\p{L}]+")).alias("word")).where(counts("word"))
totals = words.groupBy("word").count().withColumn("vowels", vowels("word"))
totals.withColumn("place", row_number().over(Window.orderBy(desc("count"), "word"))).show()
totals.groupBy("vowels").agg(spread(length("word")).alias("spread")).sort("vowels").show()
shares = totals.groupBy("vowels").applyInPandas(share, "word string, count long, vowels string, share double")
print(shares.filter(col("share") > 0.2).sort("word").toPandas())

spark.udf.register("vowels", vowels)
words.createTempView("words")
print(lines.count(), spark.sql("SELECT max(vowels(word)) AS most FROM words").first().most)
spark.stop()
