import os
import shutil
import sys
from pathlib import Path

import pytest

SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",  # two executor processes
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "8",
    # Executors have no model hub, no stores, and nowhere to keep a cache.
    "spark.executorEnv.KGLINK_OFFLINE": "1",
    "spark.executorEnv.HF_HOME": os.devnull,
    "spark.executorEnv.KGLINK_HOME": os.devnull,
    "spark.executorEnv.KGLINK_CACHE": os.devnull,
}


@pytest.fixture(scope="module")
def spark(unavailable, tmp_path_factory):
    try:
        import pyspark
        from pyspark.sql import SparkSession
    except ModuleNotFoundError:
        unavailable("needs the spark extra")
    if not shutil.which("java"):
        unavailable("needs Java 17, such as Debian's openjdk-17-jre-headless")
    home = tmp_path_factory.mktemp("spark")  # the executors' working folders go below it
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).parent / part)
    environment = {
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "PYSPARK_PYTHON": sys.executable,
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # for a quick start
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        with SparkSession.builder.config(map=SETTINGS).getOrCreate() as session:
            yield session
