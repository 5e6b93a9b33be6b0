"""Turn (task, annotator, label) rows into a poll for each question, a column at a time.

``table`` holds the rows, and ``sorting`` sorts those that vote by question. ``config`` gives the
questions, by which ``cells`` reads each label. Start at ``polls.collect_rows``. Beside exports,
``polls.add_rows`` joins the rows to the tasks' votes.
"""
