"""Sync a project, after a dry run: python examples/sync_project.py PROJECT_ID

Set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY first.
"""

import sys

import ls_misc

project = int(sys.argv[1])
try:
    plan = ls_misc.sync(project, dry_run=True)
    print(f"Would create {plan.created}, update {plan.updated} and remove {plan.removed}.")
    print(*ls_misc.sync(project).lines(), sep="\n")
except ls_misc.LsMiscError as error:
    sys.exit(str(error))
