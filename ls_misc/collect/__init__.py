"""From tasks or rows to a poll for each question.

Start at ``tasks.collect`` for a project or an export:

1. ``scope`` chooses the questions.
2. ``annotations`` makes a table with a row for each annotation, whose answers ``readings`` reads.
   ``reviews`` and ``prelabels`` tell which are reviews, and which began as a model's prediction.
3. ``eligibility`` keeps the annotations that vote.
4. ``tasks`` builds each question's poll, and ``gathered`` counts the votes.

The rows of a table go through ``rows`` in place of steps 2 and 3. Either way the result is
``polls.Polls``, whose ``Ledger`` has what was left out and why. The caller pools projects
beforehand (``merge``), and adds ``gold`` and the tasks' ``content`` afterwards.
``guideline`` then sets aside the votes that a change of guideline has superseded.
"""
