"""docs/guides/unattended.md, as written, but on free ports."""

import re
import shlex
from pathlib import Path

from projects import IDENTITY, scheduling, shell, wait_for
from served import running

GUIDE = (Path(__file__).parents[2] / "docs/guides/unattended.md").read_text(encoding="utf-8")


def follow(folder, text):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    script = [code if kind == "sh" else f"python -c {shlex.quote(code)}" for kind, code in blocks]
    return shell(folder, "\n".join(["set -e", f"export {IDENTITY} no_proxy='*'", *script]))


def test_from_a_query_to_a_live_score(tmp_path):
    building, serve, asking, schedule, watching = re.split(r"```console\n\$ (.*)\n```", GUIDE)
    printed, root = follow(tmp_path, building), tmp_path / "clinic"
    ranked = re.findall(r"^(default|mine|wider|brief|eager) .* [01]\.\d+ ", printed, re.MULTILINE)
    assert len(set(ranked)) == 5
    assert "Released tumours@1" in printed

    with running(*serve.split()[1:], cwd=root) as url:
        assert '"prediction":"malignant"' in follow(root, asking.replace("localhost:8000", url))

    assert schedule == "fourfold schedule"
    with scheduling(root) as (process, _):
        wait_for((root / "scores/tumours/live/scores.json").exists, process)
    live = re.search(r"all 119 +ROC AUC ([\d.]+) \(", follow(root, watching))
    assert float(live[1]) > 0.9
