"""A Kafka topic as an output: each line is a message, delivered at least once."""

from typing import Any

from streamkit.errors import InputError
from streamkit.files import values
from streamkit.kafka.client import Address, Client
from streamkit.running.sink import Sink

_POLL_SECONDS = 0.2


class TopicSink(Sink):
    """It waits for a lost broker without end. A second signal ends the wait, and saves nothing."""

    def __init__(self, address: str, settings_file: str | None) -> None:
        super().__init__(None, {})
        own = {"enable_idempotence": True, "message_timeout_ms": 0}
        self._client = Client("Producer", Address.of(address), settings_file, **own)
        self._client.partitions()
        self._failure: Any = None

    def open(self, header: bytes, resumed: bool) -> None:
        pass

    def write(self, data: bytes, keys: Any = None) -> None:
        lines, producer = data.split(b"\n")[:-1], self._client.raw
        names = [None] * len(lines) if keys is None else values.as_text(keys).to_pylist()
        for line, key in zip(lines, names, strict=True):
            while not self._produce(line, key):
                producer.poll(_POLL_SECONDS)
        producer.poll(0)

    def mark(self, repeatable: bool) -> None:
        """The checkpoint must not overtake the broker."""
        self.flush()

    def flush(self) -> None:
        while self._client.raw.flush(_POLL_SECONDS):
            pass
        if self._failure:
            raise InputError(
                f"cannot write to {self._client.address}: {self._client.told(self._failure)}"
            )

    def _produce(self, line: bytes, key: str | None) -> bool:
        try:
            self._client.raw.produce(
                self._client.address.topic, line, key, on_delivery=self._delivered
            )
        except BufferError:
            return False
        except self._client.library.KafkaException as error:
            self._failure = error.args[0]
            self.flush()
        return True

    def _delivered(self, error: Any, _: object) -> None:
        self._failure = self._failure or error
