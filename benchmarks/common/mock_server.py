"""The tests' stand-in for Label Studio, with an index so that it can hold a large project."""

from collections import defaultdict
from typing import Any

from tests.fake_studio import Backend

PROJECT = 1
TOKEN = "made-up-token"


class MockServer(Backend):
    """It has one project, whose id is ``PROJECT``."""

    def __init__(self, config: str, n_tasks: int) -> None:
        super().__init__()
        self._on_task = defaultdict(list)
        self._n_to_come = n_tasks
        self.add("projects", {"title": "A simulation", "label_config": config})

    def add_task(self, data: dict[str, Any], annotations: list[dict], overlap: int) -> None:
        """Add the next task. The work so far is spread over the last weeks, as it really is."""
        self.skew, self._n_to_come = -60.0 * self._n_to_come, self._n_to_come - 1
        self.add("tasks", {"project": PROJECT, "data": data, "overlap": overlap})
        for annotation in annotations:
            self.add("annotations", annotation)
        self.skew = 0.0

    def submit(self, annotation: dict[str, Any]) -> None:
        with self._lock:
            self.touch(self.add("annotations", annotation))

    def add(self, table, fields):
        row = super().add(table, fields)
        self._on_task[table, row.get("task")].append(row)
        return row

    def where(self, table, **wanted):
        if "task" in wanted:
            return self._on_task[table, wanted["task"]]
        return list(self.rows[table].values())
