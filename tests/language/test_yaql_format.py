"""`format`, which yaql itself no longer has."""

import pytest

from hotplate.language import yaql_runner
from hotplate.limits import Limits


def run(expression, data=None):
    return yaql_runner.run(yaql_runner.parse(expression, Limits()), data, Limits())


def test_it_fills_fields_by_position():
    assert run('str("{0}".format($.data).split("/")[-1])', "10.0.0.0/24") == "24"
    assert run('format("{}:{}{{}}", a, 1)') == "a:1{}"


@pytest.mark.parametrize("field", ["{0.__class__}", "{0[0]}", "{0:>999999999}", "{0!r}", "{name}"])
def test_it_takes_no_other_field(field):
    with pytest.raises(yaql_runner.Failed, match="takes only"):
        run(f'"{field}".format(text)')
