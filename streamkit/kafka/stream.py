"""A topic of JSON objects as a stream, whose place is kept by whoever reads it."""

import collections
import contextlib
import dataclasses
import functools
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np

from streamkit.errors import InputError
from streamkit.files.cells import Cells, Origin
from streamkit.files.json_lines import ObjectReader
from streamkit.files.opening import Pause
from streamkit.kafka.client import PATIENCE, Address, Client
from streamkit.preprocessing import options
from streamkit.preprocessing.schema import Schema
from streamkit.streams.table import Input, TableStream

_MESSAGES_AT_ONCE, _POLL_SECONDS = 20_000, 0.1
_SECONDS_BETWEEN_LOOKS = 30


class KafkaStream(TableStream):
    """Each message is a row. Only `run` waits for more; others stop at the topic's present end."""

    address: Annotated[str, "kafka://HOST:PORT/TOPIC"]
    _: dataclasses.KW_ONLY
    kafka_config: Annotated[str | None, "A file of client settings, such as SASL and TLS."] = None
    # A message cannot be mended, so it must not stop the stream.
    on_error: Annotated[Literal["stop", "skip"], "What a bad message does."] = "skip"
    decimal: options.Decimal = "point"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._address = Address.of(self.address)
        self.name = str(self._address)
        self._saved: Mapping[str, int] = {}
        self._next: dict[int, int] = {}
        self._client: Client | None = None

    @property
    def is_live(self) -> bool:
        return True

    def start_at(self, offsets: Mapping[str, int]) -> None:
        self._saved = dict(offsets)

    def note_saved(self, offsets: Mapping[str, int]) -> None:
        """Tell the user's consumer group, for tools that watch its lag. It is never read back."""
        if (client := self._client) and "group.id" in client.given:
            own = {each: offsets.get(self._origin(each).name) for each in self._next}
            places = [self._place(client, *pair) for pair in own.items() if pair[1] is not None]
            with contextlib.suppress(client.library.KafkaException):
                client.raw.commit(offsets=places, asynchronous=True)

    def lag(self) -> int:
        if (client := self._client) is None:
            return 0
        ends = (
            client.raw.get_watermark_offsets(self._place(client, each, 0), cached=True)[1]
            for each in self._next
        )
        return sum(max(end - at, 0) for end, at in zip(ends, self._next.values(), strict=True))

    def inputs(self, schema: Schema, pause: Pause | None = None) -> Iterator[Input]:
        yield Input(self.name, functools.partial(self._read, schema, pause))

    def _origin(self, partition: int) -> Origin:
        """Its name leaves out the brokers, which may change."""
        name = f"{self._address.topic}, partition {partition}"
        return Origin(name, live=True, counts="offset", open_ended=True, partition=partition)

    def _place(self, client: Client, partition: int, offset: int | None) -> Any:
        return client.library.TopicPartition(self._address.topic, partition, offset)

    def _read(self, schema: Schema, pause: Pause | None) -> Iterator[Cells]:
        stops = self._address.stops_at_end or pause is None
        client = self._client = Client(
            "Consumer",
            self._address,
            self.kafka_config,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            enable_partition_eof=stops,
        )
        try:
            self._next = {}
            unfinished, reader = self._assign(client), ObjectReader(schema.hints)
            next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
            while unfinished or not stops:
                by_partition = collections.defaultdict(list)
                for message in client.raw.consume(_MESSAGES_AT_ONCE, _POLL_SECONDS):
                    if (error := message.error()) is None:
                        by_partition[message.partition()].append(message)
                    elif error.code() == client.library.KafkaError._PARTITION_EOF:
                        unfinished.discard(message.partition())
                    else:
                        client.notice(error)
                for partition, messages in sorted(by_partition.items()):
                    self._next[partition] = messages[-1].offset() + 1
                    yield from _cells(messages, self._origin(partition), reader)
                if pause and sum(map(len, by_partition.values())) < _MESSAGES_AT_ONCE:
                    pause()
                if not stops and time.monotonic() > next_look:
                    next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
                    with contextlib.suppress(InputError):  # The client tells of a lost broker.
                        self._assign(client, timeout=1.0)
        finally:
            self._client = None
            client.raw.close()

    def _assign(self, client: Client, timeout: float | None = None) -> set[int]:
        """Take up the partitions that are new, each where the checkpoint left it."""
        known, wanted = client.partitions(timeout), self._address.partitions
        if lacking := sorted({*(wanted or ())} - {*known}):
            raise InputError(f"{self.name} has no partition {lacking[0]}; it has {len(known)}")
        new = [each for each in wanted or known if each not in self._next]
        for partition in new:
            name = self._origin(partition).name
            try:
                first, end = client.raw.get_watermark_offsets(
                    self._place(client, partition, 0), timeout or PATIENCE
                )
            except client.library.KafkaException as error:
                raise InputError(f"{self.name}: {client.told(error.args[0])}") from None
            if (offset := self._saved.get(name, first)) > end:
                raise InputError(
                    f"{name} ends at offset {end:,}, and the checkpoint stands at {offset:,}: "
                    "it is another topic than was read. Remove the checkpoint to start again."
                )
            if offset < first:
                logging.getLogger("streamkit").warning(
                    f"{name}: the broker has deleted {first - offset:,} unread messages."
                )
            client.raw.incremental_assign([self._place(client, partition, max(offset, first))])
            self._next[partition] = max(offset, first)
        return set(new)


def _cells(messages: Sequence[Any], origin: Origin, reader: ObjectReader) -> Iterator[Cells]:
    """One row for each message, whatever it holds."""
    texts = [(each.value() or b"").strip() for each in messages]
    offsets = np.array([each.offset() for each in messages])
    faults = {
        place: "expected a JSON object" for place, text in enumerate(texts) if text[:1] != b"{"
    }
    lines = (
        b"{}" if place in faults else text.replace(b"\n", b" ") for place, text in enumerate(texts)
    )
    text = b"\n".join(lines).decode(errors="surrogateescape") + "\n"
    for cells in reader.read(text, 0, len(texts), origin):
        own = {int(offsets[place]): fault for place, fault in {**cells.faults, **faults}.items()}
        yield Cells(origin, cells.columns, offsets[cells.lines], own)
