"""Small templates that ask for too much: by name, the limit that each passes, and its files."""


def _output(value):
    return {"main": f"outputs: {{it: {{value: {value}}}}}"}


def _group(count, member="{type: OS::Heat::None}"):
    return (
        f"{{type: OS::Heat::ResourceGroup, properties: {{count: {count}, resource_def: {member}}}}}"
    )


def _tenfold(text):
    return ", ".join(text.replace("#", str(n)) for n in range(10))


_ALIASES = ", ".join(f"&a{n + 1} [{_tenfold(f'*a{n}')}]" for n in range(12))
_ITEMS = str([f"item{n}" for n in range(300)])
_SLOW = "range(9000).select(range(9000).select(range(9000).sum()).sum()).sum()"
_FAN = {f"t{n}": f"resources: {{{_tenfold(f'r#: {{type: t{n + 1}.yaml}}')}}}" for n in range(12)}
_CONDITIONS = ", ".join(f"c{n}: {{not: c{n + 1}}}" for n in range(1000))

OVERSIZED = {
    "an alias explosion": ("document_nodes", _output(f"[&a0 x, {_ALIASES}]")),
    "deep nesting": ("document_depth", _output("[" * 100_000 + "]" * 100_000)),
    "a long chain of conditions": (
        "document_depth",
        {"main": f"conditions: {{{_CONDITIONS}, c1000: true}}"},
    ),
    "a huge repeat": (
        "value_bytes",
        _output(f"{{repeat: {{template: ABC, for_each: {{A: &i {_ITEMS}, B: *i, C: *i}}}}}}"),
    ),
    "a count of a billion": ("resources", {"main": f"resources: {{a: {_group(10**9)}}}"}),
    "groups of groups": ("resources", {"main": f"resources: {{a: {_group(900, _group(900))}}}"}),
    "groups side by side": (
        "resources",
        {"main": f"resources: {{a: {_group(150_000)}, b: {_group(150_000)}}}"},
    ),
    "templates that fan out": (
        "resources",
        {"main": "resources: {a: {type: t0.yaml}}", **_FAN, "t12": "resources: {}"},
    ),
    "a template that includes itself": (
        "nesting_depth",
        {"main": "resources: {a: {type: main.yaml}, b: {type: main.yaml}}"},
    ),
    "endless yaql": ("yaql_", _output("{yaql: {expression: 'sequence().where($ < 0).first()'}}")),
    "slow yaql, many times": (
        "yaql_seconds",
        _output(f"[{_tenfold(f'{{yaql: {{expression: {_SLOW!r}}}}}')}]"),
    ),
}
