from dvc.utils.serialize import dumps_yaml, loads_yaml
from fourfold.tasks.machinery.lock_entries import with_entry
from hypothesis import given, settings
from hypothesis import strategies as st

NAMES = st.sampled_from(["train@a", "train@ab", "fetch", "123", "true", "my stage", "a.b", "a+b"])
VALUES = st.text("ab :#'\"\n-", max_size=120) | st.integers() | st.lists(st.booleans(), max_size=2)
ENTRIES = st.fixed_dictionaries({"cmd": VALUES, "params": st.dictionaries(NAMES, VALUES)})


def lock(stages, **more):
    return dumps_yaml({"schema": "2.0", "stages": stages, **more})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(NAMES, ENTRIES, min_size=1, max_size=3), NAMES, ENTRIES, st.booleans())
def test_an_entry_is_put_in_as_dvc_would_write_it(stages, name, entry, has_datasets):
    more = {"datasets": [{"name": "rows"}]} if has_datasets else {}
    written = with_entry(lock(stages, **more), name, lock({name: entry}))
    if name in ("123", "true"):
        assert written is None  # YAML quotes these names
    else:
        assert written == lock(stages | {name: entry}, **more)
        assert (
            loads_yaml(written)["stages"][name] == loads_yaml(lock({name: entry}))["stages"][name]
        )


def test_a_lock_in_another_layout_is_left_to_the_parser():
    alone = lock({"a": {"cmd": "new"}})
    for other in (
        "",
        "{schema: '2.0', stages: {}}\n",
        "schema: '2.0'\nstages:\n  'a':\n    cmd: x\n",
    ):
        assert with_entry(other, "a", alone) is None
