"""Deploys and deletes, on the sandbox, each public template that Heat accepts.

    python -m tests.rehearsal.corpus [PART OF A PATH]...

notes.yaml holds what a template needs beyond guessed values, and why some cannot be deployed.
It exits with 1 if a template stops without such a note, or no longer stops.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import yaml

from hotplate.errors import HotplateError
from hotplate.language.program import Program
from hotplate.limits import Limits
from hotplate.plan.stack_state import is_deployable
from tests.rehearsal.releasing import releasing
from tests.rehearsal.stand_ins import stand_ins
from tests.support.world import World, bundle_of

HERE = Path(__file__).resolve().parent
CORPUS = HERE.parents[2] / "shared/corpus"
NOTES = yaml.safe_load((HERE / "notes.yaml").read_text())
_PATIENCE = 120
_BLANK = re.compile("PUT |ASSIGN | or |<")


def accepted(corpus):
    cases = map(json.loads, (corpus / "verdicts.jsonl").read_text().splitlines())
    return [case for case in cases if case["heat"] == "accepts"]


def deployable(cases):
    return [case for case in cases if all(map(is_deployable, case["types"]))]


def its_authors_values(path):
    """From the environment that lies beside it, less the blanks left for a user to fill in."""
    beside = path.with_suffix(".env")
    values = yaml.safe_load(beside.read_text()).get("parameters") if beside.exists() else None
    return {k: v for k, v in (values or {}).items() if v and not _BLANK.search(str(v))}


def surround(world):
    """The ids of what surroundings.yaml makes, and of a snapshot, for which there is no type."""
    world.deploy(HERE / "surroundings.yaml", name="surroundings")
    ids = world.ids("surroundings")
    made = world.ask(
        "post", "block-storage", "/snapshots", {"snapshot": {"volume_id": ids["volume"]}}
    )
    return ids | {"snapshot": made["snapshot"]["id"]}


def bundle_for(case, note, world):
    path = CORPUS / case["path"]
    bundle = bundle_of(path, environments=[CORPUS / each for each in case["environments"]])
    program = Program(bundle, Limits())
    declared, environment = program.root.parameters, program.environment
    given = {k: v for k, v in its_authors_values(path).items() if k in declared}
    given |= note.get("parameters", {})
    known = {*given, *environment.parameter_defaults, *environment.data["parameters"]}
    given |= stand_ins(declared.values(), known)
    if any(str(value).startswith("<") for value in given.values()) or "needs" in note:
        ids = {f"<{name}>": id for name, id in surround(world).items()}
        given = {name: ids.get(str(value), value) for name, value in given.items()}
    return bundle._replace(parameters=given)


def rehearse(case, note, world):
    """What stopped it, or None. Whatever happens, it must leave nothing behind unasked."""
    bundle = bundle_for(case, note, world)
    before = world.sandbox.objects()
    try:
        prepared = world.prepare(bundle, timeout=_PATIENCE)
    except HotplateError as error:
        found = getattr(error, "diagnostics", None)
        return f"{found[0].span}: {found[0].message}" if found else error.message
    with releasing(world):
        outcome = world.apply(prepared)
        deleted = world.down()
    assert deleted.succeeded, deleted.stack.reason
    left = [each for each in world.sandbox.objects() if each not in before]
    assert [each.kind for each in left] == note.get("keeps", []), left
    return None if outcome.succeeded else outcome.stack.reason


def verdict(case):
    note = NOTES.get(case["path"], {})
    with tempfile.TemporaryDirectory() as home, closing(World(home)) as world:
        try:
            stop = rehearse(case, note, world)
        except Exception as error:
            return "FAULT", repr(error)
        finally:
            world.sandbox.close()
    if stop is None:
        return ("FAULT", "it no longer stops") if "stops" in note else ("deploys", "")
    return ("stops", note["why"]) if note.get("stops", "\0") in stop else ("FAULT", stop)


def main():
    counts = Counter()
    for case in deployable(accepted(CORPUS)):
        if any(part in case["path"] for part in sys.argv[1:] or [""]):
            word, detail = verdict(case)
            counts[word] += 1
            print(f"{word:8}{case['path']}  {' '.join(detail.split())[:300]}".rstrip(), flush=True)
    print(", ".join(f"{word}: {count}" for word, count in counts.most_common()))
    sys.exit(bool(counts["FAULT"]))


if __name__ == "__main__":
    main()
