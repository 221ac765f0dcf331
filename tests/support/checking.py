"""Runs check on files, or on texts that stand for them."""

import os
from pathlib import Path
from textwrap import dedent

from hotplate.check import check
from hotplate.language.bundle import Bundle
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.project.sources import load_bundle

DATA = Path(__file__).parents[1] / "data"
HEAD = "heat_template_version: 2021-04-16\n"


def program_at(template, *environments):
    """A folder stands for its main.yaml, with its env.yaml if it has one."""
    if template.is_dir():
        template, environments = template / "main.yaml", template.glob("env.yaml")
    return Program(load_bundle(str(template), list(map(str, environments))), Limits())


def program_of(main, env=None, parameters=None, **others):
    """Templates get today's version unless they name one. `child=` is the file child.yaml."""
    texts = {f"{name}.yaml": dedent(text) for name, text in {"main": main, **others}.items()}
    files = {
        name: text if "heat_template_version" in text else HEAD + text
        for name, text in texts.items()
    }
    environments = {} if env is None else {"env.yaml": dedent(env)}
    bundle = Bundle("main.yaml", files | environments, tuple(environments), parameters or {})
    return Program(bundle, Limits())


def verdicts(*args, **kwargs):
    """Each finding as its severity and code."""
    return [f"{each.severity} {each.code}" for each in check(program_of(*args, **kwargs))]


def expect_snapshot(path, text):
    """`make snapshots` rewrites the file in place of comparing with it."""
    if os.environ.get("HOTPLATE_TEST_SNAPSHOTS") == "write":
        path.write_text(text)
    assert text == path.read_text(), "if the change is meant, run `make snapshots`"
