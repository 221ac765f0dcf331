"""Findings as text for a terminal, and in the formats that other tools read."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hotplate.check.explanations import codes, explanation
from hotplate.check.findings import Finding
from hotplate.language.bundle import is_url
from hotplate.language.diagnostics import Diagnostic, Span

FORMATS = ("text", "json", "sarif", "github")

_STYLES = {"error": "1;31", "warning": "1;33", "frame": "34", "message": "1"}
Paint = Callable[[str, str], str]


def render(findings: Sequence[Finding], format: str = "text", *, colour: bool = False) -> str:
    """The whole report, without a final line break. Text and github are empty if all is well."""
    if format == "text":
        paint = _painted if colour else lambda text, style: text
        return "\n\n".join("\n".join(_text(each, paint)) for each in findings)
    if format == "github":
        return "\n".join(_annotation(each.diagnostic) for each in findings)
    return json.dumps({"json": as_json, "sarif": as_sarif}[format](findings), indent=2)


def summary(findings: Sequence[Finding]) -> str:
    """The number of findings, as in "2 errors, 1 warning"."""
    severities = [each.diagnostic.severity for each in findings]
    counts = [(severities.count(word), word) for word in ("error", "warning")]
    return ", ".join(f"{n} {word}{'s' * (n > 1)}" for n, word in counts if n) or "no findings"


def as_json(findings: Sequence[Finding]) -> dict[str, Any]:
    return {
        "diagnostics": [
            {
                "code": found.code,
                "severity": found.severity,
                "message": found.text,
                "help": found.help,
                **found.span._asdict(),
                "excerpt": excerpt and excerpt.text,
                "chain": [span._asdict() for span in found.chain],
                "edits": [{**edit.span._asdict(), "text": edit.text} for edit in found.edits],
            }
            for found, excerpt in findings
        ]
    }


def as_sarif(findings: Sequence[Finding]) -> dict[str, Any]:
    from importlib.metadata import version

    used = sorted({each.diagnostic.code for each in findings})
    driver = {
        "name": "hotplate",
        "version": version("hotplate"),
        "rules": list(map(_sarif_rule, used)),
    }
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(each.diagnostic, used) for each in findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _text(finding: Finding, paint: Paint) -> Iterator[str]:
    found, excerpt = finding
    title = paint(f"{found.severity}[{found.code}]", found.severity)
    yield f"{title}: {paint(_printable(found.text), 'message')}"
    margin = " " * len(str(found.span.line))
    yield f"{margin}{paint('-->', 'frame')} {_printable(str(found.span))}"
    if excerpt is not None:
        marks = paint("^" * max(excerpt.end - excerpt.start, 1), found.severity)
        yield f"{paint(f'{found.span.line} |', 'frame')} {_printable(excerpt.text)}"
        yield f"{paint(f'{margin} |', 'frame')} {' ' * excerpt.start}{marks}"
    notes = [f"reached through {_route(found.chain)}"] if found.chain else []
    notes += [f"help: {found.help}"] if found.help else []
    yield from (f"{margin} {paint('=', 'frame')} {_printable(note)}" for note in notes)


def _painted(text: str, style: str) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def _printable(text: str) -> str:
    """One character for each, so that marks stay in place and no file can steer a terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def _route(chain: Sequence[Span]) -> str:
    places = [f"{span.file}:{span.line}" for span in chain]
    return " > ".join(places if len(places) <= 8 else [*places[:4], "...", *places[-3:]])


def _in_full(found: Diagnostic) -> str:
    route = f"Reached through {_route(found.chain)}" if found.chain else ""
    return "\n".join(filter(None, [found.text, found.help, route]))


def _annotation(found: Diagnostic) -> str:
    def escaped(text: str, special: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in special else c for c in text)

    span = found.span
    place = {"file": span.file, "line": span.line, "endLine": span.end_line}
    if span.line == span.end_line:  # GitHub takes columns only within one line
        place |= {"col": span.column, "endColumn": span.end_column}
    fields = {key: escaped(str(value), "%\r\n:,") for key, value in place.items()}
    head = ",".join(f"{key}={value}" for key, value in {**fields, "title": found.code}.items())
    return f"::{found.severity} {head}::" + escaped(_in_full(found), "%\r\n")


def _sarif_rule(code: str) -> dict[str, Any]:
    if code not in codes():
        return {"id": code, "shortDescription": {"text": f"The policy {code}"}}
    page = explanation(code)
    return {
        "id": code,
        "shortDescription": {"text": page.title},
        "help": {"text": page.body, "markdown": page.body},
    }


def _sarif_result(found: Diagnostic, used: list[str]) -> dict[str, Any]:
    changes = [
        {
            "artifactLocation": _artifact(edit.span),
            "replacements": [
                {"deletedRegion": _region(edit.span), "insertedContent": {"text": edit.text}}
            ],
        }
        for edit in found.edits
    ]
    return {
        "ruleId": found.code,
        "ruleIndex": used.index(found.code),
        "level": found.severity,
        "message": {"text": _in_full(found)},
        "locations": [_location(found.span)],
        "relatedLocations": [
            {"id": index, **_location(span)} for index, span in enumerate(found.chain)
        ],
        "fixes": [{"artifactChanges": changes}] if changes else [],
    }


def _location(span: Span) -> dict[str, Any]:
    return {"physicalLocation": {"artifactLocation": _artifact(span), "region": _region(span)}}


def _artifact(span: Span) -> dict[str, str]:
    from urllib.parse import quote

    if is_url(span.file):
        return {"uri": span.file}
    scheme = "file://" if span.file.startswith("/") else ""
    return {"uri": scheme + quote(span.file, errors="replace")}


def _region(span: Span) -> dict[str, int]:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), span[1:], strict=True))
