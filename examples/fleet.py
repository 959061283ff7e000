"""A fleet's metrics through Kafka, watched by a service that is killed twice on the way.

Run it with the extra `kafka`. It starts librdkafka's own test cluster on this machine, so it needs
no broker. It writes its files into the current folder, and prints the incidents.
"""

import csv
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from confluent_kafka import Producer

HOSTS, MINUTES = 8, 1_500


def metrics() -> Iterator[dict[str, object]]:
    """Each host has its own level. One overloads, one has a stuck sensor, and one goes silent."""
    rng = np.random.default_rng(1)
    levels = rng.uniform([10, 1e9], [60, 8e9], (HOSTS, 2))
    for minute in range(MINUTES):
        now = datetime(2026, 3, 2) + timedelta(minutes=minute)
        for host, (cpu, memory) in enumerate(rng.normal(levels, [2, 2e7]).round(1).tolist()):
            cpu += 30 * (host == 2 and 600 <= minute < 1_100)
            memory = 4e9 if host == 5 and 900 <= minute < 1_000 else memory
            if not (host == 7 and 1_200 <= minute < 1_300):
                yield {"time": str(now), "host": f"web-{host}", "cpu": cpu, "memory": memory}


def watch(topic: str, name: str) -> subprocess.Popen[bytes]:
    options = (
        f"--learner novelty --by host --stream {topic} --min-duration 10m --checkpoint-every 0.2 "
        f"--checkpoint {name}.sk --output {name}-answers.csv --incidents {name}-incidents.csv"
    )
    return subprocess.Popen([sys.executable, "-m", "streamkit", "run", *options.split()])


def table(path: str) -> list[dict[str, str]]:
    """Sorted, and without row numbers: those depend on how the partitions were interleaved."""
    rows = csv.DictReader(Path(path).read_text().splitlines()) if Path(path).exists() else []
    rows = ({name: value for name, value in row.items() if name != "row"} for row in rows)
    return sorted(rows, key=lambda row: (row["partition"] or "", int(row["offset"] or 0)))


def main() -> None:
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = producer.list_topics(timeout=10).brokers.values()
    topic, rows, n_sent = f"kafka://{broker.host}:{broker.port}/metrics", list(metrics()), 0

    def send(stop: int) -> None:
        nonlocal n_sent
        for row in rows[n_sent:stop]:
            # Two partitions, and each host always in the same one.
            producer.produce("metrics", json.dumps(row), partition=int(str(row["host"])[-1]) % 2)
        producer.flush()
        n_sent = stop

    for stop in (len(rows) // 2, len(rows) * 2 // 3):
        send(stop - 500)
        service = watch(topic, "killed")
        while len(table("killed-answers.csv")) < n_sent and service.poll() is None:
            time.sleep(0.2)
        send(stop)
        time.sleep(0.15)
        service.kill()
        service.wait()
    send(len(rows))
    for name in ("killed", "unbroken"):
        if watch(f"{topic}?stop=end", name).wait():
            sys.exit("streamkit failed")

    for kind in ("answers", "incidents"):
        if table(f"killed-{kind}.csv") != table(f"unbroken-{kind}.csv"):
            sys.exit(f"The {kind} differ.")
    print(f"Both runs answered {len(table('killed-answers.csv')):,} messages alike, and found:")
    for each in table("killed-incidents.csv"):
        if each["status"] == "closed":
            print("{host}  {kind:8} {start} to {end}  {features}".format_map(each).rstrip())


if __name__ == "__main__":
    main()
