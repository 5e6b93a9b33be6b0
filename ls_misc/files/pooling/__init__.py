"""Which tasks of several files are one task, and which of their annotators are one person.

Label Studio's ids hold only where they were given out. So a task is known by its data, and a login
is one person until the files show that it cannot be.

``exports`` pools exports: ``export_index`` sums up each, ``pairing`` matches their tasks, and
``people`` names their annotators. ``tables`` pools tables, and ``task_names`` gives a table the
ids of the exports that it is read with. ``lost_ids`` refuses those that a spreadsheet spoilt.
"""
