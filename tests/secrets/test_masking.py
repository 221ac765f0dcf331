"""The masker for foreign text, and what a masked value is known to hide."""

from base64 import b64encode

import pytest

from hotplate.masking import MASK, Masker, hidden_parts, mask_within

LONG = "abcdefghij0123456789ABCDEFGHIJ"
KEY = f"{LONG}\n  tail9\nzyxwvutsrq9876543210\n"
MARKS = "a\"b' <c&é"

MASKED = {
    "whole": ([LONG], f"key={LONG};", "key=******;"),
    "each time": (["hunter2"], "hunter2 or hunter2", "****** or ******"),
    "clipped at its end": ([LONG], f"{LONG[:12]}...", "******..."),
    "clipped at both ends": ([LONG], f"...{LONG[7:19]}...", "...******..."),
    "a piece too short to tell": ([LONG], LONG[:11], LONG[:11]),
    "line by line": ([KEY], f"+ '{LONG}'\n+ 'tail9'", "+ '******'\n+ '******'"),
    "without its line break": (["hunter2\n"], "[hunter2]", "[******]"),
    "four characters in a word": (["pass"], "compassion", "com******ion"),
    "three characters as a word": (["abc"], "abc, abcd", "******, abcd"),
    "overlapping": (["abcdef", "defghi"], "-abcdefghi-", "-******-"),
    "one inside another": ([LONG, "0123"], f"-{LONG}-", "-******-"),
    "in a map or a list": ([{"user": ["hunter2"]}], "user hunter2", "user ******"),
    "a number": ([271828], "pin 271828", "pin ******"),
    "not a boolean or a null": ([True, None], "True None", "True None"),
    "not an empty text": (["", " \n"], "a b", "a b"),
    "not as a pattern": (["a.*b"], "a.*b axxb", "****** axxb"),
    "as Python writes it": ([MARKS], "'a\"b\\' <c&é'", "'******'"),
    "as JSON writes it": ([MARKS], '"a\\"b\' <c&\\u00e9"', '"******"'),
    "as HTML writes it": ([MARKS], "<p>a&quot;b&#x27; &lt;c&amp;é</p>", "<p>******</p>"),
    "in a URL's path": ([MARKS], "/a%22b%27%20%3Cc%26%C3%A9/", "/******/"),
    "in a URL's query": ([MARKS], "?p=a%22b%27+%3Cc%26%C3%A9", "?p=******"),
    "a lone surrogate": (["ab\ud800cd"], "[ab\ud800cd]", "[******]"),
}


@pytest.mark.parametrize(("secrets", "text", "shown"), MASKED.values(), ids=MASKED)
def test_what_is_masked(secrets, text, shown):
    masker = Masker(secrets)
    assert masker.mask(text) == shown
    assert masker.finds(text) == (shown != text)


@pytest.mark.parametrize("before", ["", "a", "ab"])
@pytest.mark.parametrize("secret", ["hunter2", LONG])
def test_base64_is_masked_wherever_the_secret_starts(secret, before):
    shown = Masker([secret]).mask(b64encode(f"{before}{secret}".encode()).decode())
    head, tail = shown.split(MASK)
    assert len(head) <= 3 and len(tail.rstrip("=")) <= 1


def test_a_secret_is_masked_once_it_is_learnt():
    masker = Masker(["first"])
    assert masker.mask("first second") == "****** second"
    masker.learn(["second"])
    assert masker.mask("first second") == "****** ******"


def test_a_value_is_masked_at_every_depth_and_in_its_keys():
    value = {"hunter2": [1, None, {"a": "is hunter2"}]}
    assert mask_within(value, Masker(["hunter2"]).mask) == {MASK: [1, None, {"a": "is ******"}]}


HIDDEN = {
    "nothing": ({"a": [1, "b"]}, {"a": [1, "b"]}, []),
    "all of a text": ("pw", MASK, ["pw"]),
    "all of a map": ({"a": 1}, MASK, [{"a": 1}]),
    "a number": (7, MASK, [7]),
    "one entry": ({"user": "me", "pw": "x"}, {"user": "me", "pw": MASK}, ["x"]),
    "an entry that is left out": ({"user": "me", "pw": "x"}, {"user": "me"}, ["x"]),
    "one item": (["a", "b"], ["a", MASK], ["b"]),
    "a list of another length": (["a", "b"], [MASK], [["a", "b"]]),
    "parts of a text": ("u=me p=x;", f"u={MASK} p={MASK};", ["me", "x"]),
    "neighbours": ("<ab>", f"<{MASK}{MASK}>", ["ab"]),
    "a text whose ends differ": ("u=me", f"p={MASK}", ["u=me"]),
    "a text whose middle differs": ("a-b", f"{MASK}+{MASK}", ["a-b"]),
}


@pytest.mark.parametrize(("value", "masked", "parts"), HIDDEN.values(), ids=HIDDEN)
def test_what_the_masks_stand_for(value, masked, parts):
    assert list(hidden_parts(value, masked)) == parts
