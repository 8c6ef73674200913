"""The names of what the link model sees of a pair. They are stored with the weights, and checked on loading."""

from enum import IntEnum, auto


class Side(IntEnum):
    """The columns about one of the two songs. The one that is more surprised at the pair goes first."""

    SURPRISE = 0
    LEVEL = auto()
    SLOPE = auto()
    BELOW_BACKGROUND = auto()
    LEVEL_BELOW_BACKGROUND = auto()
    BACKGROUND_IN_SLOPES = auto()
    LENGTH = auto()
    POPULARITY = auto()
    MUTUAL = auto()
    LEVEL_OF_NEIGHBOURS = auto()
    BEST_1 = auto()
    BEST_2 = auto()
    BEST_3 = auto()
    BEST_5 = auto()
    BEST_10 = auto()
    BEST_20 = auto()
    RANK = auto()
    IS_UNLISTED = auto()
    SURPRISE_RANK = auto()
    LEAD = auto()
    CLOSENESS = auto()
    OTHER_BELIEFS = auto()
    OTHER_SURE_BELIEFS = auto()
    BEST_OTHER_BELIEF = auto()
    SATURATION = auto()
    SUPPORT = auto()
    FRIENDS = auto()
    SURE_FRIENDS = auto()
    NEAR_FRIENDS = auto()
    SHARE_OF_BELIEF = auto()


class Pair(IntEnum):
    """The columns about both together, which follow."""

    SURPRISE = 2 * len(Side)
    SHARED_SHARE = auto()
    TIGHT_OVERLAP = auto()
    WIDE_OVERLAP = auto()
    DISAGREEMENT = auto()
    BRIDGE = auto()
    SHARED = auto()
    BELIEF_ODDS = auto()
    LOG_SUPPORT = auto()
    BELIEVED_BRIDGE = auto()
    BELIEF_OVERLAP = auto()
    SET_SURPRISE = auto()
    SET_BELIEF = auto()
    SUPPORT = auto()
    BELIEF = auto()
    CLOSENESS = auto()
    CLOSER_THAN_COVERS = auto()
    CLOSER_IN_SPREADS = auto()
    SURPRISE_OVER_COVERS = auto()
    SURPRISE_IN_SPREADS = auto()
    OWN_ODDS = auto()
    OWN_PROBABILITY = auto()


PAIR_FEATURES = [f"{song}_{side.name}" for song in ("FIRST", "SECOND") for side in Side] + [each.name for each in Pair]
