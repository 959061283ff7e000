"""The parameters that the preprocessor shares with the streams that use it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from streamkit.preprocessing.choices import entries
from streamkit.preprocessing.decimal_mark import MARKS
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.scale import Method
from streamkit.preprocessing.schema import Schema

Label: TypeAlias = Annotated[Any, "The column of true labels: a name, or a position from 1."]
Id: TypeAlias = Annotated[Any, "The column that names each row."]
Wanted: TypeAlias = Annotated[Any, "The only columns to use: a list, or names between commas."]
Ignored: TypeAlias = Annotated[Any, "The columns to leave out."]
Scaling: TypeAlias = Annotated[Method | None, "How columns in different units are made alike."]
Decimal: TypeAlias = Annotated[Literal["auto", "point", "comma"], "The decimal mark."]


def new_encoder(options: Mapping[str, Any]) -> Encoder:
    return Encoder(Schema(entries(options), MARKS[options["decimal"]]), options["scale"] or "none")
