"""Cleans a CSV file, summarizes it in SQL, and keeps the result in a table."""

import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, StringType, StructField, StructType

folder = Path(sys.argv[1])
(folder / "orders.csv").write_text(
    'id,email,placed,amount,tags\n1, Ann@Example.com ,03/01/2024,"$1,200.50",gift|rush\n'
    "2,bob@example.org,03/09/2024,$15,\n2,bob@example.org,03/09/2024,$15,\n3,,04/31/2024,n/a,rush\n"
    "4,ann@example.com,04/02/2024,$99.99,gift\n"
)
spark = SparkSession.builder.appName("orders").config("spark.sql.adaptive.enabled", "true").getOrCreate()

raw = spark.read.options(header=True, inferSchema=True).csv(str(folder / "orders.csv"))
orders = (
    raw.dropDuplicates(["id"])
    .withColumn("email", F.lower(F.trim("email")))
    .withColumn("domain", F.regexp_extract("email", r"(?<=@)[\w.]+$", 0))
    .withColumn("placed", F.try_to_timestamp("placed", F.lit("MM/dd/yyyy")).cast("date"))
    .withColumn("amount", F.regexp_replace("amount", "[$,]", "").try_cast("decimal(10,2)"))
    .withColumn("tags", F.split("tags", r"\|"))
    .withColumn("bucket", F.pmod(F.xxhash64("email"), F.lit(8)))
    .na.fill({"domain": "unknown"})
    .cache()
)
orders.printSchema()
orders.orderBy("id").show(truncate=False)
orders.createOrReplaceTempView("orders")

spark.sql("DROP TABLE IF EXISTS monthly")
spark.sql("""
    WITH months AS (
        SELECT date_format(placed, 'yyyy-MM') AS month, count(DISTINCT email) AS buyers, sum(amount) AS total
        FROM orders WHERE placed IS NOT NULL GROUP BY 1)
    SELECT *, round(100 * total / lag(total) OVER (ORDER BY month) - 100, 1) AS growth FROM months
""").write.mode("overwrite").option("compression", "gzip").saveAsTable("monthly")
spark.table("monthly").orderBy("month").show()
orders.select("domain", F.explode("tags").alias("tag")).groupBy("domain").pivot("tag").count().sort(
    "domain"
).show()

schema = StructType([StructField("domain", StringType()), StructField("rate", DoubleType())])
rates = spark.createDataFrame([("example.com", 1e-4)], schema)
fees = orders.join(F.broadcast(rates), "domain").select("id", (F.col("amount") * F.col("rate")).alias("fee"))
fees.repartition(1).sortWithinPartitions("id").write.json(str(folder / "fees"))
print([row.value for row in spark.read.text(str(folder / "fees")).collect()])
spark.sql("DROP TABLE monthly")
spark.stop()
