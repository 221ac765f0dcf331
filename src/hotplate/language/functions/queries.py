"""`yaql`."""

from __future__ import annotations

from hotplate.language.context import Context
from hotplate.language.functions.base import SYNTAX, Call, Fault, expect, is_written_as
from hotplate.language.spelling import choices
from hotplate.language.values import Unknown, Value, has_unknown

_KEYS = ("expression", "data")


class Yaql(Call):
    form = "{expression: $.data.items.sum(), data: {items: [1, 2]}}"

    def prepare(self) -> None:
        entries = self.written_map("expression")
        for key in entries:
            if key not in _KEYS:
                at = self.args.key_span_at([key])
                raise Fault(f"has no key {key!r}", at, help=choices(key, _KEYS))
        self.expression, self.data = entries["expression"], entries.get("data")
        if not is_written_as(self.expression, str):
            raise Fault("needs a string as its expression", self.expression)

    def compute(self, context: Context) -> Value:
        from hotplate.language import yaql_runner  # slow to load

        text = self.expression.resolve(context)
        data = {} if self.data is None else self.data.resolve(context)
        expect(text, ("string",), "as its expression", self.expression)
        if isinstance(text, Unknown):
            return Unknown()
        try:
            statement = yaql_runner.parse(text, context.limits)
        except yaql_runner.Exceeded as error:
            raise self.exceeded(error.what, error.limit, context) from None
        except yaql_runner.Failed as error:
            code = SYNTAX if self.expression.constant else None
            advice = "Fix the expression."
            message = "cannot read its expression"
            raise Fault(
                message, self.expression, help=advice, code=code, cause=str(error)
            ) from None
        if has_unknown(data):
            return Unknown()
        try:
            return yaql_runner.run(statement, data, context.limits)
        except yaql_runner.Exceeded as error:
            raise self.exceeded(error.what, error.limit, context) from None
        except yaql_runner.Failed as error:
            advice = "The expression sees its data as $.data."
            raise Fault("failed", self.expression, help=advice, cause=str(error)) from None
