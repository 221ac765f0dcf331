"""Small templates for the tests of the API."""

EMPTY = {"heat_template_version": "wallaby"}

VALUE = """
heat_template_version: wallaby
description: One value.
parameters:
  text: {type: string, default: first}
  other: {type: string, default: plain}
  password: {type: string, hidden: true, default: unset}
resources:
  value: {type: OS::Heat::TestResource, properties: {value: {get_param: text}}}
  after: {type: OS::Heat::None, depends_on: value}
outputs:
  text: {value: {get_attr: [value, output]}, description: What it holds.}
  other: {value: {get_param: other}}
"""

TREE = """
heat_template_version: wallaby
parameters:
  size: {type: number, default: 2}
resources:
  secret: {type: OS::Heat::RandomString}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: size}
      resource_def:
        type: value.yaml
        properties: {text: "member %index%", other: {get_attr: [secret, value]}}
outputs:
  texts: {value: {get_attr: [group, text]}}
  secret: {value: {get_attr: [secret, value]}}
"""
TREE_FILES = {"value.yaml": VALUE}


def one(type_name, name="it", **properties):
    return {**EMPTY, "resources": {name: {"type": type_name, "properties": properties}}}
