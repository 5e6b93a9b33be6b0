"""CSV, JSON, JSON Lines and Parquet, with a row for each answer, each task or each vote."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TextIO

from ls_misc.output import serialise
from ls_misc.output.atomic import atomic_write
from ls_misc.output.dataset import Dataset
from ls_misc.output.formats import per_answer
from ls_misc.output.formats.base import Writer
from ls_misc.output.formats.per_vote import vote_columns
from ls_misc.output.options import Output
from ls_misc.output.selection import Selection
from ls_misc.records import Json
from ls_misc.run import Run


class _Table(Writer):
    def write(self, output: Output, run: Run, selection: Selection) -> Selection:
        with atomic_write(output.path) as stream:
            self._write_rows(stream, output, run, selection)
        return selection

    @abstractmethod
    def _write_rows(self, stream: TextIO, output: Output, run: Run, selection: Selection) -> None:
        """Write the table to the open stream."""


class Csv(_Table):
    def _write_rows(self, stream: TextIO, output: Output, run: Run, selection: Selection) -> None:
        if output.rows_option:
            columns = _dataset(output, run, selection).with_a_column_for_each_class()
            stream.write(serialise.csv_line(columns))
            for row in zip(*columns.values(), strict=True):
                stream.write(serialise.csv_line(map(serialise.as_text, row)))
        elif output.defaults.rows_have_data:
            per_answer.write_csv_with_data(stream, run, selection)
        else:
            per_answer.write_csv(stream, selection)


class JsonList(_Table):
    def _write_rows(self, stream: TextIO, output: Output, run: Run, selection: Selection) -> None:
        serialise.write_json(stream, _objects(output, run, selection))


class JsonLines(_Table):
    def _write_rows(self, stream: TextIO, output: Output, run: Run, selection: Selection) -> None:
        serialise.write_json_lines(stream, _objects(output, run, selection))


class Parquet(_Table):
    def _write_rows(self, stream: TextIO, output: Output, run: Run, selection: Selection) -> None:
        import pyarrow.parquet as pq

        from ls_misc.output.formats.arrow import to_arrow

        pq.write_table(to_arrow(_dataset(output, run, selection)), stream.buffer)


def _dataset(output: Output, run: Run, selection: Selection) -> Dataset:
    if output.per_vote:
        return Dataset(vote_columns(run, selection), soft_labels=(), warnings=())
    dataset = Dataset.of(selection, dict(run.task_data()), run.label_config)
    run.decision.polls.ledger.warn(*dataset.warnings)
    return dataset


def _objects(output: Output, run: Run, selection: Selection) -> Iterator[Json]:
    """Return the rows as JSON objects. Data is read first, so that an error precedes any output."""
    if output.rows_option:
        from ls_misc.output.formats.arrow import to_arrow

        # Arrow gives every row the same keys and types.
        batches = to_arrow(_dataset(output, run, selection)).to_batches(max_chunksize=1000)
        return (row for batch in batches for row in batch.to_pylist())
    if output.defaults.rows_have_data:
        tasks = per_answer.answered_tasks(run, selection)
        return ({**per_answer.as_json(row), "data": t.data} for t in tasks for row in t.rows)
    return map(per_answer.as_json, selection.rows())
