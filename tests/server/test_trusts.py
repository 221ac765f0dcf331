"""The record of trusts. test_on_keystone.py has them made and used."""

import time
from contextlib import closing

import pytest

from hotplate.store.credentials import Trustor, find_trust, forget_idle_trusts, replace_trust
from hotplate.store.opening import open_store


@pytest.mark.parametrize("shared", [False, pytest.param(True, marks=pytest.mark.postgres)])
def test_a_trust_is_found_replaced_and_forgotten(tmp_path, request, shared):
    url = request.getfixturevalue("postgres_url") if shared else None
    trustor = Trustor("project", "user", "member reader")
    with closing(open_store(tmp_path, url)) as store:
        database = store.database
        replace_trust(database, trustor, None, "first")
        assert find_trust(database, trustor._replace(roles="reader")) is None
        replace_trust(database, trustor, find_trust(database, trustor), "second")
        assert find_trust(database, trustor).id == "second"
        assert forget_idle_trusts(database, time.time() - 60) == []
        assert forget_idle_trusts(database, time.time() + 60) == ["second"]
        assert find_trust(database, trustor) is None
