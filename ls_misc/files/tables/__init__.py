"""Tables of votes: delimited text, workbooks, flat JSON and Parquet.

The way of a row: ``table`` finds the header, ``header`` tells the layout and each column's role,
``columns`` reads the cells, and ``long`` or ``wide`` makes them ``VoteRows``. ``pooling.tables``
puts several tables together, and ``collect.rows`` makes the polls.

Only a heading or an option leaves votes out. A guess from the cells may refuse a table, and then
names the option that reads it, if there is one. ``role_checks`` and ``annotator_checks`` hold
those guesses.
"""
