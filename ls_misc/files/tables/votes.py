"""The votes in a long or a wide table, as columns of text."""

from collections.abc import Sequence

from ls_misc.files.tables.columns import joined
from ls_misc.files.tables.labels import mark_warnings
from ls_misc.files.tables.long import long_votes
from ls_misc.files.tables.table import Table
from ls_misc.files.tables.wide import wide_votes
from ls_misc.settings import FileOptions
from ls_misc.tally.ledger import Ledger
from ls_misc.tally.rows import VoteRows


def table_votes(table: Table, options: FileOptions, ledger: Ledger) -> VoteRows:
    """Read a table. Rows without a label or an annotator are still there, with ``""``."""
    read = long_votes if table.header.layout == "long" else wide_votes
    votes = read(table, options, ledger)
    ledger.warnings += mark_warnings(table.name, votes.labels)
    return votes


def pool(parts: Sequence[VoteRows]) -> VoteRows:
    """The votes of several tables, one after the other."""
    return VoteRows(*(joined(columns) for columns in zip(*parts, strict=True)))
