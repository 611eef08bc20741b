"""Every key prefix in the workers' state.

Each stage has a state of its own, so a prefix must differ only from the others of its class.
Released workers have stored these bytes: add new prefixes, and never change or reuse one.
A key that starts with `!` holds a single value, and never expires.
"""

SINGLE_VALUE = b"!"


class CommonKeys:
    """Keys that any stage's state may have."""

    POSITION = b"!position"
    """The offset in the stage's source topic that the state is up to date with."""
    SWEEP_CURSOR = b"!cursor"
    """The key at which the search for expired entries goes on."""
    CLOSED_WINDOW = b"!closed"


class LedgerKeys(CommonKeys):
    """Keys of the ledger stage."""

    VERSIONS = b"r"


class WindowKeys(CommonKeys):
    """Keys of the windows stage."""

    PRODUCT = b"p"
    CATEGORY = b"c"
    PRODUCT_COUNTS = b"P"
    CATEGORY_COUNTS = b"C"


class AlertKeys(CommonKeys):
    """Keys of the detect and alerts stages. Release 0.2.0 had them all in the latter."""

    OPEN_ALERT = b"a"
    BURSTS = b"b"
    CATEGORY = b"c"
    HELD_RECORD = b"h"
    PUBLISHED = b"l"
    POOLS = b"o"
    """Only release 0.2.0 wrote these."""
    PRODUCT = b"p"
    COMPLAINT = b"q"
    READING_POOLS = b"r"
    WORD_SCOPE = b"s"
    TOTALS = b"t"
    CATEGORY_COMPLAINT = b"u"
    WORD_PAGE = b"w"
    ALERT_SERIAL = b"!alerts"
    """Only release 0.2.0 wrote this."""
    OVERVIEW = b"!board"
    ALERTING = b"!products"
    HANDED_OVER = b"!handed"


class NotifyKeys(CommonKeys):
    """Keys of the notify stage."""

    WAITING = b"w"
    RECEIVER = b"r"
    DIGEST = b"d"
    FIRST_TIME = b"!first"
    NEXT_OFFSET = b"!next"


class LearnerKeys(CommonKeys):
    """Keys of the learn stage."""

    CHUNK = b"="
    CHUNK_COUNT = b"#"
    TOPIC_SHARE = b"%share "
