"""Random trees of templates, with a marked secret of every source and destination in each."""

import json
import random
import string

import yaml

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
GENERATED = {
    "random": {"get_attr": ["random", "value"]},
    "private_key": {"get_attr": ["key", "private_key"]},
    "credential": {"get_attr": ["handle", "token"]},
}
# Secret by their source, wherever they go.
HIDDEN = ["option", "default", "environment", "parameter_file", "json", "list"]
FILES = ["outside", "dot_folder"]
# Ordinary text, but for where it goes.
FEEDS = ["literal", "get_file", "plain_parameter"]
DESTINATIONS = ["nested", "member", "admin_pass", "payload", "password"]
ROOMY = ["value", "user_data", "config"]
USES = [*ROOMY, "metadata", "description", "network"]
NAMED = {"key_name": "OS::Nova::KeyPair", "container": "OS::Swift::Container"}


class Template:
    def __init__(self, name, parent=None, *, is_member=False):
        self.name, self.parent, self.is_member = name, parent, is_member
        self.parameters, self.resources, self.outputs, self.given = {}, {}, {}, {}
        if parent and is_member:
            member = {"type": f"{name}.yaml", "properties": self.given}
            parent.add(name, "OS::Heat::ResourceGroup", count=1, resource_def=member)
        elif parent:
            parent.resources[name] = {"type": f"{name}.yaml", "properties": self.given}

    def add(self, address, kind, **properties):
        self.resources[address] = {"type": kind, "properties": properties}

    @property
    def lineage(self):
        """The templates from below the root down to this one."""
        return [*self.parent.lineage, self] if self.parent else []

    def give_out(self, name, value):
        self.outputs[name] = {"value": value}
        if self.parent:
            self.parent.give_out(name, {"get_attr": [self.name, name]})


class Tree:
    """The seed decides the shape. Each `edition` of it has other secrets in the same places.

    `fault` makes the secrets part of mistakes: "check", "root constraint" or "inner constraint".
    """

    def __init__(self, folder, seed, edition=1, fault=None):
        self._shape, self._text = random.Random(seed), random.Random(f"{seed} {edition}")
        self._fault, self._project = fault, folder / "project"
        self.secrets, self._options, self._environment, self._files = [], [], {}, {}
        self.root = root = Template("main")
        self._templates = [root]
        for name in self._shuffled(["nested", "member", "inner"]):
            is_member = name == "member" or (name == "inner" and self._shape.random() < 0.5)
            parent = self._shape.choice(self._templates)
            self._templates.append(Template(name, parent, is_member=is_member))
        root.add("random", "OS::Heat::RandomString", salt=str(edition))
        root.add("key", "OS::Nova::KeyPair", name=f"key{edition}", save_private_key=True)
        root.add("handle", "OS::Heat::WaitConditionHandle")
        root.add("server", "OS::Nova::Server", **SERVER, user_data_format="SOFTWARE_CONFIG")
        root.add("pool", "OS::Heat::ResourceGroup", resource_def={"type": "OS::Heat::RandomString"})
        self._plant_all()

    def _shuffled(self, items):
        return self._shape.sample(items, len(items))

    def _plant_all(self):
        uses = self._shuffled(USES * 2)
        for name, expression in GENERATED.items():
            self.root.give_out(name, expression)
            # Nova's metadata and a description are too small for a key.
            use = self._shape.choice(ROOMY) if name == "private_key" else uses.pop()
            self._route(f"use_{name}", expression, use)
        for source in HIDDEN + FILES:
            self._plant(source, uses.pop())
        for source, destination in zip(self._shuffled(FEEDS * 2), DESTINATIONS, strict=False):
            self._plant(source, destination)
        for use in NAMED:
            self._plant(self._shape.choice(HIDDEN), use)

    def _plant(self, source, use):
        name = f"{source}_to_{use}"
        forms = ["word", "short"] if use in NAMED or source == "list" else []
        secret = self._secret(self._shape.choice(forms or ["word", "short", "marks", "lines"]), use)
        self.secrets.append((name, secret))
        self._route(name, self._source(source, f"given_{name}", secret), use)

    def _secret(self, form, use):
        def word(length=18):
            return "".join(self._text.choices(string.ascii_letters + string.digits, k=length))

        if form == "short" and use != "key_name":  # Nova takes no `~` in that
            return f"Q{word(self._text.randint(1, 3))}~{word(1)}"
        if form == "marks":
            return f"{word()} \"<&'\\%é {word()}"
        return f"{word(40)}\n  {word()}\nQ~{word(3)}\n" if form == "lines" else word()

    def _source(self, source, name, secret):
        """The expression that gives the secret in the root template."""
        if source == "literal":
            return secret
        if folder := {"outside": "../", "dot_folder": ".private/", "get_file": "./"}.get(source):
            self._files[path := f"{folder}{name}.txt".removeprefix("./")] = secret
            return {"get_file": path}
        declared = self._declare(self.root, name, hidden=source != "plain_parameter")
        if source == "plain_parameter":
            source = self._shape.choice(["option", "default", "environment", "parameter_file"])
        if source == "default":
            declared["default"] = secret
        elif source == "environment":
            section = self._shape.choice(["parameters", "parameter_defaults"])
            self._environment.setdefault(section, {})[name] = secret
        elif source == "parameter_file":
            self._files[f"{name}.txt"] = secret
            self._options += ["--parameter-file", f"{name}={self._project / name}.txt"]
        elif source == "json":
            declared |= {"type": "json", "constraints": []}
            self._options += ["-P", f"{name}={json.dumps({'logins': [secret]})}"]
            return {"get_param": [name, "logins", 0]}
        elif source == "list":
            declared |= {"type": "comma_delimited_list", "constraints": []}
            self._options += ["-P", f"{name}={secret},{secret}"]
            return {"get_param": [name, 1]}
        else:
            self._options += ["-P", f"{name}={secret}"]
        return {"get_param": name}

    def _declare(self, template, name, *, hidden):
        declared = template.parameters[name] = {"type": "string", "hidden": hidden}
        breaks = self._fault == ("inner constraint" if template.parent else "root constraint")
        if breaks and self._text.random() < 0.8:
            rules = [
                {"allowed_pattern": "[0-9]"},
                {"allowed_values": ["a"]},
                {"length": {"max": 2}},
            ]
            declared["constraints"] = [self._text.choice(rules)]
        return declared

    def _route(self, name, value, use):
        """Hand the value down to some template, and use it there."""
        named = [each for each in self._templates if each.name == use]
        template = self._shape.choice(named or self._templates)
        for inner in template.lineage:
            # A name of its own, or `parameter_defaults` would reach it too.
            inner.given[parameter := f"{inner.name}_{name}"] = value
            self._declare(inner, parameter, hidden=inner.name == use or self._shape.random() < 0.2)
            value = {"get_param": parameter}
        self._use(template, name, value, self._shape.choice(USES) if named else use)
        if self._fault == "check":
            template.resources[name]["properties"]["misspelt"] = 1
        if isinstance(value, str):  # a second copy of a literal would feed nothing secret
            return
        if self._shape.random() < 0.5:
            template.give_out(f"{name}_out", {"list_join": ["=", ["login", value]]})
        if self._fault == "check":
            kind, wrong = self._text.choice(
                [
                    ("OS::Cinder::Volume", {"size": value}),
                    ("OS::Neutron::Subnet", {"network": "private", "cidr": value}),
                    ("OS::Nova::KeyPair", {"name": "a", "type": value}),
                    ("OS::Heat::Value", {"value": {"str_split": [",", value, 9]}}),
                    ("OS::Heat::Value", {"value": {"map_merge": [value]}}),
                    ("OS::Heat::Value", {"value": {"digest": [value, "a"]}}),
                ]
            )
            template.add(f"wrong_{name}", kind, **wrong)

    def _use(self, template, name, value, use):
        script = {"str_replace": {"template": "#!/bin/sh\nlogin KEY\n", "params": {"KEY": value}}}
        kind, properties = {
            "value": ("OS::Heat::Value", {"value": {"login": value}}),
            "metadata": ("OS::Nova::Server", {**SERVER, "metadata": {"login": value}}),
            "user_data": ("OS::Nova::Server", {**SERVER, "user_data": script}),
            "description": ("OS::Cinder::Volume", {"size": 1, "description": value}),
            "config": ("OS::Heat::SoftwareConfig", {"config": script}),
            "network": ("OS::Neutron::Net", {"value_specs": {"description": value}}),
            "admin_pass": ("OS::Nova::Server", {**SERVER, "admin_pass": value}),
            "payload": (
                "OS::Barbican::Secret",
                {"payload": value, "payload_content_type": "text/plain"},
            ),
            "password": ("OS::Keystone::User", {"password": value}),
        }.get(use) or (NAMED[use], {"name": value})
        template.add(name, kind, **properties)
        if use == "value":
            template.resources[name]["metadata"] = {"login": value}
        elif use in NAMED:
            template.give_out(f"{name}_id", {"get_resource": name})
        elif use == "config":
            template.add(
                f"deploy_{name}",
                "OS::Heat::SoftwareDeployment",
                config={"get_resource": name},
                server="elsewhere",
                signal_transport="NO_SIGNAL",
                input_values={"login": value},
            )

    def write(self):
        """Write the files, and return the root template and the options that go with it."""
        files = self._files | {"environment.yaml": self._dump(self._environment)}
        for each in self._templates:
            sections = {
                name: getattr(each, name) for name in ("parameters", "resources", "outputs")
            }
            files[f"{each.name}.yaml"] = self._dump(
                {"heat_template_version": "wallaby", **sections}
            )
        (self._project / ".private").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self._project / name).write_text(text, encoding="utf-8")
        return self._project / "main.yaml", [
            "-e",
            self._project / "environment.yaml",
            *self._options,
        ]

    def _dump(self, data):
        unshared = json.loads(json.dumps(data))  # or YAML would write aliases
        flow = self._shape.choice([None, False])
        return yaml.safe_dump(unshared, sort_keys=False, default_flow_style=flow, width=200)
