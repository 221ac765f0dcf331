"""The stored keys of every record. Removing one, or changing its type, needs a migration."""

import json
from pathlib import Path

import msgspec
import pytest

import hotplate.engine.engine  # noqa: F401 (it loads every form)
from hotplate.errors import HotplateError
from hotplate.state.forms import Form
from hotplate.state.options import PlanOptions
from hotplate.state.resources import Contents
from tests.support.checking import expect_snapshot


def test_the_stored_keys_are_the_recorded_ones():
    forms = {
        form.__name__: {
            "version": form.VERSION,
            "keys": " ".join(each.encode_name for each in msgspec.structs.fields(form)),
        }
        for form in Form.__subclasses__()
    }
    recorded = Path(__file__).with_name("forms.json")
    expect_snapshot(recorded, json.dumps(forms, indent=2, sort_keys=True) + "\n")


def test_a_key_from_a_later_release_is_passed_over_and_a_later_version_is_refused():
    stored = PlanOptions(quiet=True).dump()
    assert PlanOptions.load(stored | {"later": 1}) == PlanOptions(quiet=True)
    with pytest.raises(HotplateError, match="newer hotplate"):
        PlanOptions.load(stored | {"v": stored["v"] + 1})
    with pytest.raises(HotplateError, match="damaged"):
        PlanOptions.load(stored | {"quiet": "yes"})


def test_template_values_come_back_as_they_were():
    odd = {1: None, None: [2**70, 1.5], False: "\ud800", 2.5: {"a": {}}}
    contents = Contents(properties=odd, metadata=odd, private={"state": odd})
    assert Contents.load(contents.dump()) == contents
