"""Tables of votes: delimited text and workbooks."""
