"""The little that Fourfold asks of git."""

import subprocess
from pathlib import Path

from fourfold.errors import FourfoldError


def _git(root: Path, *words: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(["git", *words], cwd=root, capture_output=True, text=True)
    except FileNotFoundError:
        raise FourfoldError("Fourfold needs git, which isn't installed.") from None


def git(root: Path, *words: str) -> str:
    done = _git(root, *words)
    if done.returncode:
        raise FourfoldError(f"git failed: {done.stderr.strip()}")
    return done.stdout.strip()


def commit(root: Path, message: str, files: list[str]) -> None:
    """Commit these files alone, even on a machine on which git doesn't know its user yet."""
    identity = []
    if _git(root, "var", "GIT_COMMITTER_IDENT").returncode:
        identity = ["-c", "user.name=Fourfold", "-c", "user.email=fourfold@localhost"]
    git(root, "add", "--", *files)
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
