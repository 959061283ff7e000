"""The address of a topic, and clients whose settings stay secret."""

import logging
import re
import time
import urllib.parse
from pathlib import Path
from typing import Any, NamedTuple

from streamkit.errors import InputError, ParameterError

SCHEME = "kafka://"
PATIENCE = 10.0
"""The seconds that a broker has to answer at the start."""

_ADDRESS = re.compile(
    r"kafka://([\w.:,\[\]-]+)/([\w.-]{1,249})(?:\?(.*))?", re.ASCII | re.IGNORECASE
)
_SECONDS_BETWEEN_NOTICES = 30


def is_topic(text: object) -> bool:
    return isinstance(text, str) and text.lower().startswith(SCHEME)


class Address(NamedTuple):
    brokers: str
    topic: str
    partitions: tuple[int, ...] | None
    stops_at_end: bool

    @classmethod
    def of(cls, text: str) -> Address:
        """No error repeats the text, in which a user may have put a password."""
        match = _ADDRESS.fullmatch(text)
        options = dict(urllib.parse.parse_qsl(match[3] or "", True)) if match else {}
        partitions, stop = options.pop("partitions", None), options.pop("stop", None)
        is_sound = re.fullmatch(r"\d{1,6}(,\d{1,6})*", partitions or "0") and stop in (None, "end")
        if not match or options or not is_sound:
            raise ParameterError(
                "a topic is written kafka://HOST:PORT/TOPIC, perhaps with ?partitions=0,1 or "
                "?stop=end; passwords and other settings go in --kafka-config"
            )
        own = tuple(sorted({*map(int, partitions.split(","))})) if partitions else None
        return cls(match[1], match[2], own, stop == "end")

    def __str__(self) -> str:
        return f"{SCHEME}{self.brokers}/{self.topic}"


def read_settings(path: str | None) -> dict[str, str]:
    """Lines of `name=value`, as kcat and librdkafka take them."""
    settings = {}
    lines = Path(path).expanduser().read_text("utf-8-sig", "replace").splitlines() if path else []
    for number, line in enumerate(map(str.strip, lines), 1):
        name, sign, value = line.partition("=")
        if line and not line.startswith("#"):
            if not (sign and re.fullmatch(r"[\w.]+", name.strip())):
                raise InputError(f"{path}, line {number}: expected name=value")
            settings[name.strip()] = value.strip()
    return settings


class Client:
    """A consumer or a producer. What it says is told with the user's settings blotted out."""

    def __init__(self, kind: str, address: Address, settings_file: str | None, **own: Any) -> None:
        """`own` has the settings that the user's cannot change, with _ for each dot."""
        try:
            import confluent_kafka
        except ImportError:
            raise ParameterError("Kafka needs the extra `kafka`: pip install '.[kafka]'") from None
        self.library, self.address = confluent_kafka, address
        self.given = read_settings(settings_file)
        self._next_notice, self._trouble = 0.0, ""
        quiet = logging.Logger("librdkafka", logging.CRITICAL + 1)
        settings = {"group.id": "streamkit"} if kind == "Consumer" else {}
        settings |= self.given | {name.replace("_", "."): value for name, value in own.items()}
        fixed = {"bootstrap.servers": address.brokers, "error_cb": self.notice, "logger": quiet}
        try:
            self.raw = getattr(confluent_kafka, kind)(settings | fixed)
        except confluent_kafka.KafkaException as error:
            raise InputError(f"{settings_file}: {self.told(error.args[0])}") from None

    def told(self, error: Any) -> str:
        text: str = error.str() if hasattr(error, "str") else str(error)
        for value in sorted(filter(None, self.given.values()), key=len, reverse=True):
            text = re.sub(rf"(?<![\w.]){re.escape(value)}(?![\w.])", "...", text)
        return text

    def notice(self, error: Any) -> None:
        """The client tries again by itself, for as long as it takes."""
        self._trouble = self.told(error)
        if time.monotonic() >= self._next_notice:
            self._next_notice = time.monotonic() + _SECONDS_BETWEEN_NOTICES
            logging.getLogger("streamkit").info(f"{self.address}: {self._trouble}; trying again.")

    def partitions(self, timeout: float | None = None) -> list[int]:
        """Those that the topic has."""
        try:
            found = self.raw.list_topics(self.address.topic, timeout or PATIENCE).topics[
                self.address.topic
            ]
        except self.library.KafkaException as error:
            self._next_notice = time.monotonic() + 1
            self.raw.poll(0)  # It brings the cause, such as a refused password.
            raise InputError(
                f"{self.address}: {self._trouble or self.told(error.args[0])}"
            ) from None
        if found.error:
            raise InputError(f"{self.address}: {self.told(found.error)}")
        return sorted(found.partitions)
