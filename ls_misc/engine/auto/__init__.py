"""``--method auto``: fit several candidates, and blend them by how well they predict the votes.

A cold fit goes through these modules in order. Their constants are in ``tuning``.

1. ``sample`` picks the tasks to learn from.
2. ``candidates`` fits the candidates: the plain ``vote``, the ``weighted_vote``, the confusion
   ``models``, and Tucker ``completion``.
3. ``scoring`` predicts each vote from the other votes on its task.
4. ``blend`` weighs the candidates by their scores and by gold, and judges how hard the tasks are
   by the ``clustering`` of errors and by gold.
5. ``lone`` and ``confidence`` calibrate the blend, and change no label.
6. ``explanation`` describes the result, and ``learned`` keeps it as a warm start.
"""

from ls_misc.engine.auto.method import Auto

__all__ = ["Auto"]
