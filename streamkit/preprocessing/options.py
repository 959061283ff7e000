"""The parameters that the preprocessor shares with the streams that use it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from streamkit.preprocessing.choices import entries
from streamkit.preprocessing.decimal_mark import MARKS
from streamkit.preprocessing.encoder import Encoder
from streamkit.preprocessing.scale import Method
from streamkit.preprocessing.schema import Schema

type Label = Annotated[Any, "The column of true labels: a name, or a position from 1."]
type Id = Annotated[Any, "The column that names each row."]
type Wanted = Annotated[Any, "The only columns to use: a list, or names between commas."]
type Ignored = Annotated[Any, "The columns to leave out."]
type Scaling = Annotated[Method | None, "How columns in different units are made alike."]
type Decimal = Annotated[Literal["auto", "point", "comma"], "The decimal mark."]


def new_encoder(options: Mapping[str, Any]) -> Encoder:
    return Encoder(Schema(entries(options), MARKS[options["decimal"]]), options["scale"] or "none")
