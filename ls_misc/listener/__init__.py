"""Keep projects' predictions current, from webhooks and by polling.

Two processes share the work. One answers HTTP (``serve``, ``app``) and does nothing slow, because
Label Studio makes the annotator wait for its webhook. The other (``worker``) has a thread for each
project (``watcher``), which runs the same sync as the command line does, on the tasks that
have changed. ``refitter`` fits the whole project in between.

After a whole fit, ``measurer`` works out the project's ``figures``. The ``overview``, the
``metrics`` and the ``alerts`` are made from those figures and from the project's ``status``.
Beside it, ``publisher`` keeps the published copy current.
"""
