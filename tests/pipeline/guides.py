"""Following a page of the manual, block by block.

Blocks of `sh` and `python` are run. A `console` block is a server, which stays up to the end. To
spare a process and its imports for each step, `fourfold` and `dvc repro` run in this one. Other
tests compare that with the real `dvc repro`.
"""

import os
import re
import shlex
from contextlib import ExitStack, chdir
from pathlib import Path

from fourfold.cli.main import main
from fourfold.tasks.machinery.runner import run_stage
from fourfold.tasks.machinery.versioning import stages_of
from projects import IDENTITY, editing_params, scheduling, shell
from served import running

GUIDES = Path(__file__).parents[2] / "docs" / "guides"


def blocks_of(page):
    return re.findall(r"```(sh|python|console)\n(.*?)```", page, re.DOTALL)


class Reader(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.enter_context(chdir(folder))
        self.url, self.scheduler = "", None

    def follow(self, page):
        for language, code in blocks_of(page):
            if language == "python":
                exec(code, {})
            elif language == "console":
                self._start(*code.split()[2:])
            else:
                for command in re.findall(r".*<<'END'\n(?s:.*?)^END$|.+", code, re.MULTILINE):
                    self._type(command)

    def _type(self, command):
        program, *words = shlex.split(command)
        if program == "cd":
            os.chdir(*words)
        elif program == "fourfold":
            assert main(words) == 0, command
        elif command == "dvc repro":
            self._reproduce()
        else:
            command = command.replace("localhost:8000", self.url)
            print(shell(Path.cwd(), f"export {IDENTITY} no_proxy='*'\n{command}"))

    def _reproduce(self):
        """The one change to the job is that training is short."""
        with editing_params(Path.cwd()) as params:
            for pipeline in params["pipelines"].values():
                brief = {"epochs": 2} if "forecast" in pipeline else {"epochs": 8, "folds": 1}
                pipeline["train"].update(brief)
        with stages_of(Path.cwd(), []) as stages:
            for stage in stages:
                stage.reproduce(run_stage)

    def _start(self, command, *words):
        """On a free port, since the last `--port` counts."""
        if command == "schedule":
            self.scheduler, _ = self.enter_context(scheduling(Path.cwd()))
        else:
            self.url = self.enter_context(running(command, *words))
