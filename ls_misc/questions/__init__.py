"""The questions in a labeling config: how each is read, decided and written back.

``base`` has the interface, and the steps to add a kind of question. ``config`` finds the questions,
and ``form`` reads an annotation's answers to them. Each is one of the ``kinds``, or draws
``regions``, or is asked about those.
"""
