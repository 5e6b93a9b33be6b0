"""What the commands do, apart from parsing options and printing.

``analyse`` reads a project and ``analyse_files`` reads files. Both collect the votes, decide them
and return a ``Run``. A command has a module of its name, and these serve it:

- ``aggregate`` and ``export``: ``output``.
- ``publish``: ``withholding``, and ``copy_project`` and ``copy_tasks`` in ``studio``.
- ``report``: ``report_project`` or ``report_files``, and ``pictures``.
- ``review``: ``tabs`` and ``review_forecast``.
- ``setup``: ``checks``, ``honeypots`` and ``prelabelling``.
- ``sync``: the modules in its package, ``withholding`` and ``project_record``.

``listen`` and ``demo`` have the packages ``listener`` and ``demo``.
"""
