"""What `streamkit run` does, as a river user would write it: KIND INPUT OUTPUT.

An input of `-` is a pipe of CSV, whose answers go to standard output at once.
"""

import csv
import itertools
import json
import pickle
import sys
from collections.abc import Iterator
from typing import IO, Any

from river import cluster, preprocessing


def answer(kind: str, rows: Iterator[dict[str, Any]], answers: IO[str]) -> object:
    scaler, detector = preprocessing.StandardScaler(), None
    clusterer = cluster.KMeans(n_clusters=5, halflife=0.1, seed=1)
    first, writer = next(rows), csv.writer(answers)
    if kind == "alerts":
        from river import anomaly

        limits = {name: (-3, 3) for name in first if name != "host"}
        detector = anomaly.QuantileFilter(anomaly.HalfSpaceTrees(limits=limits, seed=1), q=0.999)
    for row in itertools.chain([first], rows):
        line = [row.pop("host")]
        x = {name: float(cell) for name, cell in row.items()}
        scaler.learn_one(x)
        x = scaler.transform_one(x)
        line.append(clusterer.predict_one(x))
        clusterer.learn_one(x)
        if detector:
            line += [score := detector.score_one(x), int(detector.classify(score))]
            detector.learn_one(x)
        writer.writerow(line)
    return scaler, clusterer, detector


def main(kind: str, source: str, target: str = "") -> None:
    if source == "-":
        with open(sys.stdout.fileno(), "w", buffering=1, newline="") as answers:
            answer(kind, csv.DictReader(sys.stdin), answers)
        return
    with open(source, newline="") as lines, open(target, "w", newline="") as answers:
        rows = map(json.loads, lines) if source.endswith(".jsonl") else csv.DictReader(lines)
        model = answer(kind, rows, answers)
    with open(f"{target}.pickle", "wb") as file:
        pickle.dump(model, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
