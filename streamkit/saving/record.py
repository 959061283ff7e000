"""A saved object as plain data, before its class is looked up."""

import dataclasses
from typing import Any

from streamkit.saving.classes import Name


@dataclasses.dataclass(eq=False, repr=False)
class Record:
    """`fields` holds arrays, containers and other records. A NamedTuple has no `version`."""

    cls: Name
    fields: Any
    version: int | None

    @classmethod
    def new(cls, path: str, fields: dict[str, Any], version: int | None) -> Record:
        """A record of the class with this import path, which is not imported."""
        module, _, name = path.rpartition(".")
        package = module.partition(".")[0]
        return cls({"name": name, "package": package, "module": module}, fields, version)

    @property
    def name(self) -> str:
        """Such as "streamkit-ml:kmeans" for a registered learner, or else "streamkit.Reservoir"."""
        if "plugin" in self.cls:
            return f"{self.cls['distribution']}:{self.cls['plugin']}"
        return f"{self.cls['package']}.{self.cls['name']}"

    def __getitem__(self, field: str) -> Any:
        return self.fields[field]
