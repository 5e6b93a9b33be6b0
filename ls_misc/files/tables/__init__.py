"""Tables of votes: delimited text, workbooks, flat JSON and Parquet.

A guess is made only where the content supports it. Anything else is refused, with the option that
reads the table if there is one.
"""
