"""Everything that talks to a Label Studio server.

``client.Studio`` reads projects and tasks over a ``connection``. To write predictions, ``plan``
compares the proposals with what is stored, and ``push`` sends the difference. ``workflows.sync``
calls both.
"""
