"""What a library knows about itself."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Reading:
    """How recordings became features. `feature` is the name that the library has those under."""

    kind: str
    scorer: str
    feature: str
    array: str | None = None
    rate: float = 0.0  # Frames a second of chroma.
    is_rate_given: bool = False


@dataclass(frozen=True)
class Run:
    """How one result was made. Its tables carry its `token`."""

    token: str
    kind: str  # `audio`, `chroma`, `embeddings`, `distance` or `similarity`.
    naming: str  # Whether the ids are `given`, `paths` below `root`, or `rows`.
    root: str | None
    description: str
    method: str = "auto"
    parameters: dict[str, Any] = field(default_factory=dict)
    original_rule: str = "auto"
    sets_first: bool = True
    depth: int | None = None  # How far the stored lists are the true nearest. None if they are all that is known.
    top_similarity: float | None = None
    reading: Reading | None = None
    sameness: float = 1.0
    metric: str | None = None
    also: list[str] = field(default_factory=list)  # The names of further systems.
    tags: bool = False  # Whether titles and credits counted.
    words: str | None = None  # The model, if the words counted.
    changed: int = 0  # Embeddings that came or went since the last whole search.


@dataclass(frozen=True)
class Settings:
    run: Run | None = None  # The last one that finished.
    set_aside: list[Run] = field(default_factory=list)  # Those whose songs it left out, which `add` brings back.
    reading: Reading | None = None  # Of the last run that started.
    last_set: int = 0
    taken: dict[str, list[str]] = field(default_factory=dict)  # By option: its last file, and that one's stamp.
    is_copy: bool = False  # Whether `Result.save` made the library, and nothing has changed it since.

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Settings:
        def with_reading(values: dict[str, Any]) -> dict[str, Any]:
            return values | {"reading": values["reading"] and Reading(**values["reading"])}

        values = with_reading(json.loads(text))
        values["run"] = values["run"] and Run(**with_reading(values["run"]))
        values["set_aside"] = [Run(**with_reading(run)) for run in values["set_aside"]]
        return cls(**values)
