"""What each version of the template formats has, as changes to the one before."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hotplate.language.spelling import choices

Features = tuple[str, ...]


class Version(NamedTuple):
    """What one template version allows."""

    name: str
    format: str  # "hot" or "cfn"
    version_key: str
    sections: tuple[str, ...]
    resource_keys: tuple[str, ...]
    output_keys: tuple[str, ...]
    parameter_keys: tuple[str, ...]
    parameter_types: tuple[str, ...]
    parameter_constraints: tuple[str, ...]
    pseudo_parameters: tuple[str, ...]
    deletion_policies: tuple[str, ...]
    functions: Mapping[str, Features]
    condition_functions: Mapping[str, Features]
    removed_functions: tuple[str, ...]

    def spelt(self, key: str) -> str:
        """A HOT key as this format writes it: `depends_on` is `DependsOn` in CloudFormation."""
        return key if self.format == "hot" else key.title().replace("_", "")


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _functions(text: str) -> dict[str, Features]:
    """Reads "name other+feature+feature"."""
    return {name: tuple(features) for name, *features in (w.split("+") for w in text.split())}


def _after(base: Version, name: str, removed: str = "", **additions: str) -> Version:
    changes: dict[str, Any] = {"removed_functions": base.removed_functions + _words(removed)}
    for field, text in additions.items():
        old = getattr(base, field)
        changes[field] = old + _words(text) if isinstance(old, tuple) else old | _functions(text)
    version = base._replace(name=name, **changes)
    gone = version.removed_functions
    return version._replace(functions={n: f for n, f in version.functions.items() if n not in gone})


_HOT_CFN_FUNCTIONS = (
    "Fn::Base64 Fn::GetAZs Fn::Join Fn::MemberListToMap Fn::Replace Fn::ResourceFacade Fn::Split"
)

_HEAT_CFN = Version(
    name="2012-12-12",
    format="cfn",
    version_key="HeatTemplateFormatVersion",
    sections=_words(
        "AWSTemplateFormatVersion HeatTemplateFormatVersion Description Mappings Parameters "
        "Resources Outputs"
    ),
    resource_keys=_words(
        "Type Properties Metadata DependsOn DeletionPolicy UpdatePolicy Description"
    ),
    output_keys=("Description", "Value"),
    parameter_keys=_words(
        "Type Default NoEcho AllowedValues AllowedPattern MaxLength MinLength MaxValue MinValue "
        "Description ConstraintDescription Label"
    ),
    parameter_types=("String", "Number", "CommaDelimitedList", "Json", "Boolean"),
    parameter_constraints=(),
    pseudo_parameters=("AWS::StackId", "AWS::StackName", "AWS::Region"),
    deletion_policies=("Delete", "Retain", "Snapshot"),
    functions=_functions(
        f"{_HOT_CFN_FUNCTIONS} Fn::Select Fn::FindInMap Fn::GetAtt Ref+parameters+resources"
    ),
    condition_functions={},
    removed_functions=(),
)
_AWS_CFN = _after(
    _HEAT_CFN._replace(version_key="AWSTemplateFormatVersion"),
    "2010-09-09",
    sections="Conditions",
    resource_keys="Condition",
    output_keys="Condition",
    functions="Fn::If+three_args",
    condition_functions="Fn::And Fn::Equals Fn::FindInMap Fn::Not Fn::Or Ref+parameters",
)
_FIRST_HOT = Version(
    name="2013-05-23",
    format="hot",
    version_key="heat_template_version",
    sections=_words(
        "heat_template_version description parameter_groups parameters resources outputs"
    ),
    resource_keys=_words(
        "type properties metadata depends_on deletion_policy update_policy description"
    ),
    output_keys=("description", "value"),
    parameter_keys=_words("type description default schema constraints hidden label immutable"),
    parameter_types=("string", "number", "comma_delimited_list", "json", "boolean"),
    parameter_constraints=_words("length range allowed_values allowed_pattern custom_constraint"),
    pseudo_parameters=("OS::stack_id", "OS::stack_name", "OS::project_id"),
    deletion_policies=_HEAT_CFN.deletion_policies,
    functions=_functions(
        f"{_HOT_CFN_FUNCTIONS} Fn::Select Ref+parameters+resources get_attr+path_applied_to_value "
        "get_file get_param get_resource list_join+single_list+strings_only resource_facade "
        "str_replace+scalars_only"
    ),
    condition_functions={},
    removed_functions=(),
)
_HOT_CHANGES = {
    "2014-10-16": {
        "removed": f"{_HOT_CFN_FUNCTIONS} Ref",
        "functions": "get_attr+path_passed_to_resource",
    },
    "2015-04-30": {"functions": "digest repeat+lists"},
    "2015-10-15": {
        "removed": "Fn::Select",
        "functions": "get_attr+path_passed_to_resource+all_attributes str_split "
        "list_join+multiple_lists+json_items str_replace+json_values",
    },
    "2016-04-08": {"functions": "map_merge"},
    "2016-10-14": {
        "sections": "conditions",
        "resource_keys": "external_id condition",
        "output_keys": "condition",
        "deletion_policies": "delete retain snapshot",
        "functions": "if+three_args map_replace repeat+lists+maps yaql",
        "condition_functions": "and equals get_param not or",
    },
    "2017-02-24": {
        "parameter_constraints": "modulo",
        "functions": "filter str_replace_strict+json_values+unused_param_is_error",
    },
    "2017-09-01": {
        "functions": "contains list_concat list_concat_unique make_url "
        "repeat+lists+maps+permutations "
        "str_replace_vstrict+json_values+unused_param_is_error+empty_value_is_error",
        "condition_functions": "contains yaql",
    },
    "2018-03-02": {"parameter_keys": "tags"},
    "2018-08-31": {},
    "2021-04-16": {"functions": "if+three_args+two_args"},
}


def _hot_versions() -> list[Version]:
    versions = [_FIRST_HOT]
    for name, changes in _HOT_CHANGES.items():
        versions.append(_after(versions[-1], name, **changes))
    return versions


VERSIONS = {version.name: version for version in (_AWS_CFN, _HEAT_CFN, *_hot_versions())}
LATEST = VERSIONS[max(VERSIONS)]
VERSION_KEYS = (LATEST.version_key, _HEAT_CFN.version_key, _AWS_CFN.version_key)
ALIASES = {
    "newton": "2016-10-14",
    "ocata": "2017-02-24",
    "pike": "2017-09-01",
    "queens": "2018-03-02",
    "rocky": "2018-08-31",
    "wallaby": "2021-04-16",
}


def upgrade_help(current: Version, what: str, has: Callable[[Version], bool]) -> str:
    """Names the first version of the same format that has something, if this one lacks it."""
    if not has(current):
        for version in VERSIONS.values():
            if version.format == current.format and has(version):
                return (
                    f"{what} needs {version.version_key} {version.name}"
                    f"{' or later' if version.format == 'hot' else ''}, "
                    f"and this file has {current.name}."
                )
    return ""


def version_help(version: Version, table: str, name: str) -> str:
    """Help for a name that is not in one of a version's tables."""
    newer = upgrade_help(version, repr(name), lambda each: name in getattr(each, table))
    return newer or choices(name, getattr(version, table))
