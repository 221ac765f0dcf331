"""Every resource type's schema, and the one place where properties are checked against it."""

from hotplate.catalog.checking import Checked, check_properties, check_update_policy
from hotplate.catalog.derived import derived_attributes
from hotplate.catalog.identifiers import named_objects
from hotplate.catalog.loading import resource_type, type_names
from hotplate.catalog.problems import Problem, Rename
from hotplate.catalog.schema import Attribute, Property, PropertyPath, ResourceType, Support

__all__ = [
    "Attribute",
    "Checked",
    "Problem",
    "Property",
    "PropertyPath",
    "Rename",
    "ResourceType",
    "Support",
    "check_properties",
    "check_update_policy",
    "derived_attributes",
    "named_objects",
    "resource_type",
    "type_names",
]
