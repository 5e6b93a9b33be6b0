"""Make a project's predictions match its consensus, from where the last run left off.

``run`` takes these steps:

1. ``refresh`` reads the tasks that have changed.
2. ``workflows.analyse`` collects the votes and decides them.
3. ``Decision.proposals`` gives the predictions for the tasks that ``plan_cache`` finds stale.
4. ``studio.plan`` works out the writes, and ``studio.push`` sends them.
5. ``more_votes`` reopens the tasks in doubt, if there is a target confidence.

A listener uses ``live``, which takes steps 2 to 5 for only the tasks that have changed.
"""
