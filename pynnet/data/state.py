"""What a record takes with it when it is pickled."""

from dataclasses import fields
from typing import Any


class Stored:
    """A dataclass that pickles its fields alone. Cached properties may be large, or views."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        self.__init__(**state)  # which makes the arrays read-only again
