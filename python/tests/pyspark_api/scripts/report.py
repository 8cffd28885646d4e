"""Filters a Python source, joins a CSV file, ranks in a window and writes partitioned Parquet."""

import sys
from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.datasource import DataSource, DataSourceReader

SCHEMA = (
    "id INT, shop STRING, total DECIMAL(8,2), customer STRUCT<name: STRING, "
    "email: STRING, vip: BOOLEAN>, note STRING"
)
folder = Path(sys.argv[1]).absolute()


class Orders(DataSource):
    @classmethod
    def name(cls):
        return "orders"

    def schema(self):
        return SCHEMA

    def reader(self, schema):
        return OrdersReader()


class OrdersReader(DataSourceReader):
    def pruneColumns(self, schema):  # Spark never calls this
        (folder / "needed").write_text(schema.simpleString())

    def read(self, partition):
        from decimal import Decimal

        for i in range(200):
            yield (
                i,
                "abc"[i % 3],
                Decimal(i * 37 % 1000) / 8 * 2,
                (f"Zoë {i % 7}", f"{i}@example.com", i % 2 == 0),
                "…",
            )


spark = (
    SparkSession.builder.master("local[*]")
    .appName("report")
    .config("spark.sql.shuffle.partitions", 4)
    .getOrCreate()
)
spark.dataSource.register(Orders)
(folder / "shops.csv").write_text("shop,city\na,Lima\nb,Oslo\nc,Kyoto\n")

shops = spark.read.option("header", True).csv(str(folder / "shops.csv"))
orders = spark.read.format("orders").load().filter(F.col("customer.vip") & (F.col("total") > 10))
best = (
    orders.select("id", "shop", "total", F.col("customer.name"))
    .join(shops, "shop")
    .withColumn("rank", F.rank().over(Window.partitionBy("city").orderBy(F.desc("total"), "id")))
    .withColumn("third", F.round(F.col("total") / 3, 1))
    .where("rank <= 2")
)
best.write.mode("overwrite").partitionBy("city").parquet(str(folder / "best"))

written = spark.read.parquet(str(folder / "best"))
written.printSchema()
written.orderBy("city", "rank").show()
print(sorted(path.name for path in (folder / "best").glob("city=*")))
spark.stop()
