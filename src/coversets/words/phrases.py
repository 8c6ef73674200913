from typing import NamedTuple


class Words(NamedTuple):
    text: str
    is_written: bool


class PhraseIndex: ...
