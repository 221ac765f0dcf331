"""The repository that docs/pipeline.md describes, and a CI system for it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support.command import ROOT

_NAMED_BLOCK = re.compile(r"^```\w+\n# (\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def write_repository(folder):
    """Write each block of the page that starts with a file's name."""
    for name, text in _NAMED_BLOCK.findall((ROOT / "docs/pipeline.md").read_text()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


class Pipeline:
    """Runs the page's jobs as a CI system would: each with a fresh checkout and a fresh home.

    Scripts stand in for the commands that would call GitHub, GitLab or a package index.
    """

    STAND_INS = {
        "pip": "",
        "curl": 'cp plan.md "$RUN/comment"',
        "gh": """case "$1 $2" in
            "pr comment") cp "$5" "$RUN/comment";;
            "run download") cp "$RUN"/artifacts/* .;;
        esac""",
    }

    def __init__(self, folder, secrets, sandbox=None):
        """`sandbox` is the file of the simulated cloud that all jobs share, if they use one."""
        self.folder, self.secrets, self._sandbox = folder, secrets, sandbox
        (folder / "bin").mkdir()
        for name, script in self.STAND_INS.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / "bin" / name).chmod(0o755)

    def fresh_home(self):
        home = Path(tempfile.mkdtemp(dir=self.folder))
        if self._sandbox is not None:
            (home / "sandbox.db").symlink_to(self._sandbox)
        return home

    def github(self, branch, name):
        """Run the job of this name. Gives its exit status and all that it printed."""
        job = yaml.safe_load((branch / f".github/workflows/{name}.yml").read_text())["jobs"][name]
        steps = [
            (step["run"], job["env"] | self._filled(step.get("env", {})), "if" in step)
            for step in job["steps"]
            if "run" in step
        ]
        uploads = (step for step in job["steps"] if "upload-artifact" in step.get("uses", ""))
        return self._run(branch, steps, [step["with"]["path"] for step in uploads])

    def gitlab(self, branch, name):
        file = yaml.safe_load((branch / ".gitlab-ci.yml").read_text())
        job, variables = file[name], file["variables"] | self.secrets
        variables["CI_MERGE_REQUEST_TITLE"] = f"Merge {branch.name}"
        steps = [
            (line, variables, False) for line in file["default"]["before_script"] + job["script"]
        ]
        steps += [(line, variables, True) for line in job.get("after_script", ())]
        if name != file["stages"][0]:
            steps.insert(0, ('cp "$RUN"/artifacts/* .', {}, False))
        return self._run(branch, steps, job.get("artifacts", {}).get("paths", ()))

    def comment(self, branch):
        return (self._results(branch) / "comment").read_text()

    def _results(self, branch):
        (self.folder / "runs" / branch.name / "artifacts").mkdir(parents=True, exist_ok=True)
        return self.folder / "runs" / branch.name

    def _filled(self, variables):
        def value(text):
            secret = re.fullmatch(r"\$\{\{ secrets\.(\w+) \}\}", text)
            return self.secrets[secret[1]] if secret else "Merge it"

        return {name: value(text) for name, text in variables.items()}

    def _run(self, branch, steps, artifacts):
        home, results, status, printed = self.fresh_home(), self._results(branch), 0, ""
        checkout = shutil.copytree(branch, home / "checkout")
        path = [self.folder / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        # A job has only the secrets that its file gives it.
        own = {name: value for name, value in os.environ.items() if name not in self.secrets}
        own |= {"CI": "true", "RUN": str(results), "PATH": os.pathsep.join(map(str, path))}
        # The page's /tmp is the runner's own.
        runner = {"HOTPLATE_HOME": str(home), "HOTPLATE_KEY_FILE": str(home / "hotplate.key")}
        for script, variables, always in steps:
            if always or status == 0:
                done = subprocess.run(
                    ["bash", "-e", "-c", script],
                    cwd=checkout,
                    env=own | variables | runner,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
                status, printed = status or done.returncode, printed + done.stdout
        for name in artifacts if status == 0 else ():
            shutil.copy(checkout / name, results / "artifacts")
        return status, printed
