"""The little that Fourfold asks of git."""

import io
import subprocess
from pathlib import Path

from fourfold.core.errors import FourfoldError


def _git(root: Path, *words: str, given: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["git", *words],
            cwd=root,
            input=given,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise FourfoldError("Fourfold needs git, which isn't installed.") from None


def git(root: Path, *words: str, given: str = "") -> str:
    done = _git(root, *words, given=given)
    if done.returncode:
        raise FourfoldError(f"git failed: {done.stderr.strip()}")
    return done.stdout.rstrip()


def work_tree(folder: Path) -> Path | None:
    """The top of the repository around a folder."""
    done = _git(folder, "rev-parse", "--show-toplevel")
    return None if done.returncode else Path(done.stdout.removesuffix("\n")).resolve()


def has_commits(root: Path) -> bool:
    return _git(root, "rev-parse", "--verify", "--quiet", "HEAD").returncode == 0


def stored_files(root: Path, names: list[str]) -> list[bytes]:
    """The content of each `COMMIT:PATH`, all from one process. One that is missing is empty."""
    asked = "".join(f"{name}\n" for name in names).encode()
    done = subprocess.run(
        ["git", "cat-file", "--batch"], cwd=root, input=asked, capture_output=True
    )
    answers, contents = io.BytesIO(done.stdout), []
    for _ in names:
        size = answers.readline().rpartition(b" ")[2].strip()
        contents.append(answers.read(int(size) + 1)[:-1] if size.isdigit() else b"")
    return contents


def is_ignored(root: Path, name: str) -> bool:
    return _git(root, "check-ignore", "--quiet", "--", name).returncode == 0


def about_lock(lock: Path) -> str:
    return (
        f"Git is locked by {lock}. If no git command is running, one that was stopped left that "
        "file behind: delete it."
    )


def require_unlocked(root: Path) -> None:
    if (lock := root / git(root, "rev-parse", "--git-path", "index.lock")).exists():
        raise FourfoldError(f"{about_lock(lock.resolve())} Then run this again.")


def _listed(root: Path, path: Path, *words: str) -> set[Path]:
    """What a command lists at a path, which may lie outside the project or the repository."""
    top, path = work_tree(root), path.parent.resolve() / path.name
    if not top or not path.is_relative_to(top):
        return set()
    names = git(top, "--literal-pathspecs", *words, "-z", "--", str(path))
    return {top / name for name in names.split("\0") if name}


def staged_files(root: Path, path: Path) -> set[Path]:
    """Those that the next commit would bring into git."""
    return _listed(root, path, "diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A")


def committed_files(root: Path, path: Path) -> set[Path]:
    return _listed(root, path, "ls-files") - staged_files(root, path)


def new_files(root: Path, path: Path) -> set[Path]:
    """Those that `git add` and a commit would bring into git."""
    others = _listed(root, path, "ls-files", "--others", "--exclude-standard")
    return others | staged_files(root, path)


def unstage(root: Path, files: set[Path]) -> None:
    if files:
        require_unlocked(root)
        names = "".join(f"{file}\0" for file in files)
        git(root, "update-index", "--force-remove", "-z", "--stdin", given=names)


def commit(root: Path, message: str, files: list[str]) -> None:
    """Commit these files alone, even on a machine on which git doesn't know its user yet."""
    identity = []
    if _git(root, "var", "GIT_COMMITTER_IDENT").returncode:
        identity = ["-c", "user.name=Fourfold", "-c", "user.email=fourfold@localhost"]
    git(root, "add", "--force", "--", *files)
    git(root, *identity, "commit", "--quiet", "--message", message, "--", *files)


def is_unversioned(root: Path, path: Path) -> bool:
    """Whether a path in the project is in the care of neither git nor a `.dvc` file, but may be."""
    path = path.absolute()
    if path.is_symlink() or not path.resolve().is_relative_to(root.resolve()):
        return False
    inside = [each for each in (path, *path.parents) if root in each.parents]
    if not (root / ".dvc").is_dir() or any(Path(f"{each}.dvc").exists() for each in inside):
        return False
    if _git(root, "check-ignore", "--quiet", f"{path}.dvc").returncode != 1:
        return False
    if path.is_dir() and any(path.rglob("*.dvc")):
        return False
    return not git(root, "--literal-pathspecs", "ls-files", "--", str(path))
