"""Streams a folder of JSON into Parquet and into a function, and picks up where it left off."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

folder = Path(sys.argv[1])
(folder / "in").mkdir()
spark = SparkSession.builder.config("spark.sql.session.timeZone", "Europe/Oslo").getOrCreate()
devices = spark.createDataFrame([(1, "roof"), (2, "cellar")], ["device", "place"])
readings = (
    spark.readStream.schema("device LONG, at TIMESTAMP, body STRING")
    .json(str(folder / "in"))
    .withWatermark("at", "10 minutes")
    .withColumn("body", F.from_json("body", "celsius DOUBLE"))
    .where("body.celsius IS NOT NULL")
    .join(devices, "device", "left")
    .select("place", "at", F.to_date("at").alias("day"), "body.*")
)


def summarize(batch, number):
    batch.persist()
    print(number, batch.count(), batch.agg(F.avg("celsius")).first()[0])
    batch.unpersist()


for run, temperatures in enumerate([[20.5, None], [4.0, -1.5]]):
    rows = [
        {"device": i + 1, "at": f"2024-03-3{run}T22:30:00Z", "body": json.dumps({"celsius": celsius})}
        for i, celsius in enumerate(temperatures)
    ]
    (folder / f"in/{run}.json").write_text("\n".join(map(json.dumps, rows)))
    files = readings.writeStream.format("parquet").partitionBy("day").option("path", str(folder / "out"))
    for name, writer in [("files", files), ("function", readings.writeStream.foreachBatch(summarize))]:
        query = writer.option("checkpointLocation", str(folder / name)).trigger(availableNow=True).start()
        query.awaitTermination()
        print(query.isActive, query.exception())

spark.read.parquet(str(folder / "out")).orderBy("at", "place").show()
spark.stop()
