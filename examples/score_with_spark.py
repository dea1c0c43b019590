"""Scores a table where it lives: `python score_with_spark.py KB TABLE OUTPUT`.

TABLE is a CSV file, or a file or folder of Parquet, and OUTPUT a new folder of Parquet. Only the query is
made here, so the workers need no kbshell. Under `spark-submit --master …` the same script runs on a cluster.
"""

import sys

from pyspark.sql import SparkSession

import kbshell


def score(spark, kb, table, output):
    rows = spark.read.csv(table, header=True) if table.endswith(".csv") else spark.read.parquet(table)
    rows.createOrReplaceTempView("cases")
    # Spark would join all steps into one Java method, too long for the JVM to compile to machine code.
    spark.conf.set("spark.sql.codegen.wholeStage", "false")
    spark.conf.set("spark.sql.analyzer.maxIterations", "1000")  # for a base of many levels
    spark.sql(kbshell.export(kb, "sql", dialect="spark", table="cases")).write.parquet(output)


if __name__ == "__main__":
    base, table, output = sys.argv[1:]
    score(SparkSession.builder.getOrCreate(), kbshell.load(base), table, output)
