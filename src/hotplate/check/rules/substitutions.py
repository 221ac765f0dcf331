"""Texts that `str_replace` leaves with a placeholder in them, or with a list in the middle."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hotplate.check.model import CheckModel
from hotplate.language.diagnostics import Diagnostic, warning
from hotplate.language.expressions import Expr, MapExpr
from hotplate.language.functions.references import GetAttr, GetParam
from hotplate.language.functions.replace import StrReplace, cut
from hotplate.language.template import Template

_DELIMITED = r"(%|__|<%|@@)[A-Za-z][\w-]*?(%>|%|__|@@)"


def check(model: CheckModel) -> Iterator[Diagnostic]:
    for template, call in model.calls():
        if isinstance(call, StrReplace) and isinstance(call.params, MapExpr):
            text = call.template.node.value
            if isinstance(text, str) and "" not in call.params.entries:
                yield from _left_over(call, text, list(call.params.entries), model)
                for key, given in call.params.entries.items():
                    if _is_in_an_address(key, text) and _gives_a_list(given, template, model):
                        message = f"{key!r} is part of an address, and is given a list, as JSON"
                        advice = "Pick one item: a group's first member is resource.0.ATTRIBUTE."
                        yield warning("list-as-text", message, given.span, advice)


def _left_over(
    call: StrReplace, text: str, keys: list[str], model: CheckModel
) -> Iterator[Diagnostic]:
    """Only delimiters at both ends tell a placeholder from a script's own variable."""
    styles = {match.groups() if (match := re.fullmatch(_DELIMITED, key)) else () for key in keys}
    if len(styles) != 1 or not (style := styles.pop()):
        return
    pattern = rf"(?<!\w){style[0]}[A-Za-z][\w-]{{2,}}?{style[1]}(?!\w)"
    uncommented = re.sub(r"(?m)^[ \t]*#.*", "", text)
    left = {word for part in cut(uncommented, keys)[::2] for word in re.findall(pattern, part)}
    # With an unused key, the two are one slip, which is reported at the key.
    if left and all(key in text for key in keys):
        for word in sorted(left - _filled_elsewhere(model)):
            message = f"{call.name} has no value for {word!r}, so it stays in the text"
            yield warning("unfilled-placeholder", message, call.template.span, "Add it to params.")


def _filled_elsewhere(model: CheckModel) -> set[object]:
    """What a group, a repeat or an outer call may fill in afterwards."""
    words: set[object] = {"%index%", "__main__", "__name__", "__init__", "__file__"}
    for _, call in model.calls():
        repeated, text = call.args.part("for_each"), call.args.part("template")
        keyed = repeated or (text and not text.constant and call.args.part("params"))
        words.update(keyed.entries if isinstance(keyed, MapExpr) else ())
    groups = model.of_type("OS::Heat::ResourceGroup")
    return words | {each.properties["index_var"] for each in groups}


def _is_in_an_address(key: str, text: str) -> bool:
    return f"://{key}" in text or f"@{key}" in text


def _gives_a_list(given: Expr, template: Template, model: CheckModel) -> bool:
    if isinstance(given, GetParam):
        parameter = template.parameters.get(str(given.args.node.value))
        return parameter is not None and parameter.value_type.kind == "list"
    if not isinstance(given, GetAttr) or given.attribute is None:
        return False
    group, name = model.named_in(template, given.resource.node.value), given.attribute.node.value
    picks_one = str(name).startswith(("resource.", "refs", "attributes"))
    return group is not None and group.type == "OS::Heat::ResourceGroup" and not picks_one
