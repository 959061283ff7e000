"""Find the topics in a stream of short texts, one text a line.

    pip install sentence-transformers
    python examples/topics.py texts.txt

Without a file it reads standard input. Memory does not grow with the stream.
"""

import collections
import itertools
from typing import TextIO

import click
import numpy as np

from streamkit_plugins import ATPC

BATCH = 256
KEPT = 5_000
"""The clusterer keeps no texts, so the latest ones are kept here to show its topics."""
SHOWN = 3


@click.command()
@click.argument("file", type=click.File(encoding="utf-8-sig", errors="replace"), default="-")
def main(file: TextIO) -> None:
    """Print the topics of FILE, each with its size and its most typical texts."""
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    clusterer = ATPC()
    latest: collections.deque[tuple[str, np.ndarray]] = collections.deque(maxlen=KEPT)

    stream = filter(None, map(str.strip, file))
    while batch := list(itertools.islice(stream, BATCH)):
        embeddings = encoder.encode(batch)
        clusterer.learn_many(embeddings)
        latest.extend(zip(batch, embeddings, strict=True))
    if not latest:
        raise click.ClickException("the input has no text")
    clusterer.flush()

    texts, vectors = zip(*latest, strict=True)
    points = np.array(vectors)
    topics = clusterer.predict_many(points)
    for topic, size in collections.Counter(topics[topics != -1]).most_common():
        members = np.flatnonzero(topics == topic)
        distances = np.linalg.norm(points[members] - points[members].mean(axis=0), axis=1)
        typical = dict.fromkeys(texts[member] for member in members[distances.argsort()])
        print(f"Topic {topic}: {size:,} texts", *list(typical)[:SHOWN], sep="\n    ", end="\n\n")
    print(f"Of the latest {len(texts):,} texts, {np.sum(topics == -1):,} are in no topic.")


if __name__ == "__main__":
    main()
