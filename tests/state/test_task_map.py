"""A task map says what a plain dict would, whatever is done to it."""

from hypothesis import given
from hypothesis import strategies as st

from ls_misc.records.tasks import Prediction, Task
from ls_misc.state.task_map import TaskMap

IDS = st.sampled_from([1, 2, 255, 256, 257, 511, 512, 10**6])
STAMPS = st.integers(1, 9)


@st.composite
def tasks(draw):
    key = draw(IDS)
    ours = tuple(Prediction(1, key, "", 1.0, at) for at in draw(st.lists(STAMPS, max_size=2)))
    return Task(key, (), {}, ours, draw(STAMPS))


@given(st.lists(st.tuples(st.lists(tasks()), st.sets(IDS))))
def test_any_changes(changes):
    mapped, plain = TaskMap(), {}
    for new, without in changes:
        old_map, old = mapped, plain
        mapped = mapped.changed(new, without)
        plain = {k: t for k, t in old.items() if k not in without} | {t.id: t for t in new}
        assert (mapped, old_map, len(mapped)) == (plain, old, len(plain))
        assert mapped.as_list() == [plain[key] for key in sorted(plain)]
        pairs = ((key, plain.get(key), old.get(key)) for key in sorted({*plain, *old}))
        assert sorted(mapped.differences(old_map)) == [p for p in pairs if p[1] is not p[2]]
        assert (
            list(mapped.newest_first())
            == sorted((t.updated_at, t.id) for t in plain.values())[::-1]
        )
        stamps = [p.updated_at for task in plain.values() for p in task.predictions]
        assert mapped.prediction_count() == (len(stamps), max(stamps, default=0))
