"""The edges of the rules: what each finds beyond its page's example, and where it keeps quiet."""

import pytest

from hotplate.catalog import resource_type, type_names
from hotplate.check import check
from tests.support.checking import program_of, verdicts

NETWORK = {
    "net": "{type: OS::Neutron::Net}",
    "subnet": "{type: OS::Neutron::Subnet, properties: {network: @net, cidr: 10.0.0.0/24}}",
}
ROUTED = NETWORK | {
    "router": "{type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}",
    "link": "{type: OS::Neutron::RouterInterface, properties: {router: @router, subnet: @subnet}}",
}


def resources(*shared, **own):
    """A resources section, in which @name is short for get_resource."""
    entries = {name: text for each in (*shared, own) for name, text in each.items()}
    text = "resources:\n" + "".join(f"  {name}: {each}\n" for name, each in entries.items())
    for name in sorted(entries, key=len, reverse=True):
        text = text.replace(f"@{name}", f"{{get_resource: {name}}}")
    return text


def of(type_name, properties="", more=""):
    full_name = type_name if "." in type_name else f"OS::{type_name}"
    return f"{{type: {full_name}, properties: {{{properties}}}, {more}}}"


def server(properties="", more=""):
    return of("Nova::Server", f"image: cirros, flavor: m1.tiny, {properties}", more)


def group(count, member, properties=""):
    return of("Heat::ResourceGroup", f"count: {count}, resource_def: {member}, {properties}")


def value(expression, more=""):
    return of("Heat::Value", f"value: {expression}", more)


def pools(*ranges):
    listed = ", ".join(f"{{start: 10.0.0.{low}, end: 10.0.0.{high}}}" for low, high in ranges)
    return f"cidr: 10.0.0.0/24, allocation_pools: [{listed}]"


@pytest.mark.parametrize(
    ("properties", "severity"),
    [
        (pools((2, 254)), None),
        (pools((1, 254)) + ", gateway_ip: null", None),
        (pools((1, 253)) + ", gateway_ip: 10.0.0.254", None),
        (pools((2, 255)), "error"),
        (pools((9, 5)), "error"),
        (pools((2, 50), (50, 60)), "error"),
        ("cidr: 10.0.0.0/24, gateway_ip: 10.0.0.255", "error"),
        ("cidr: 10.0.0.0/24, gateway_ip: 10.0.1.1", "warning"),
        ("cidr: 10.0.0.0/31", "error"),
        ("cidr: 10.0.0.0/24, dns_nameservers: [192.0.2.53, 192.0.2.53]", "error"),
        ("cidr: 10.0.0.0/31, enable_dhcp: false", None),
        ("cidr: 'fd00::/64'", "error"),
        ("cidr: 'fd00::/64', ip_version: 6, dns_nameservers: [192.0.2.53]", "error"),
        ("cidr: 'fd00::/56', ip_version: 6, ipv6_address_mode: slaac", "error"),
        ("cidr: 10.0.0.0/24, dns_nameservers: ['192.0.2.53, 192.0.2.54']", "error"),
    ],
)
def test_a_subnets_addresses(properties, severity):
    template = resources(subnet=of("Neutron::Subnet", f"network: private, {properties}"))
    assert verdicts(template) == ([f"{severity} invalid-address"] if severity else [])


@pytest.mark.parametrize(
    ("rule", "sound"),
    [
        ("protocol: icmp, port_range_min: 8, port_range_max: 0", True),
        ("protocol: 112", True),
        ("protocol: 6, port_range_min: 22, port_range_max: 22", True),
        ("protocol: icmp, port_range_min: 1, port_range_max: 65535", False),
        ("protocol: tcp, port_range_min: 0, port_range_max: 65535", False),
        ("protocol: tcp, port_range_min: 90, port_range_max: 80", False),
        ("protocol: vrrp, port_range_min: 1, port_range_max: 1", False),
        ("remote_ip_prefix: '::/0'", False),
        ("protocol: ipv6-icmp", False),
    ],
)
def test_a_security_rule(rule, sound):
    template = resources(web=of("Neutron::SecurityGroup", f"rules: [{{{rule}}}]"))
    assert verdicts(template) == ([] if sound else ["error invalid-security-rule"])


def port_at(address):
    return of("Neutron::Port", f"network: @net, fixed_ips: [{{ip_address: {address}}}]")


def attach(volume, to):
    return of("Cinder::VolumeAttachment", f"volume_id: {volume}, instance_uuid: {to}")


def listener(protocol):
    return of("Octavia::Listener", f"loadbalancer: lb, protocol: {protocol}, protocol_port: 53")


FLOATING = of("Neutron::FloatingIP", "floating_network: public, port_id: @port")
PORT = of("Neutron::Port", "network: @net")
HANDLE = of("Heat::WaitConditionHandle")
TOLD = server("user_data: {get_attr: [handle, curl_cli]}")
CONFIG = of("Heat::SoftwareConfig", "config: run, outputs: [{name: result}]")
DEPLOYED = {
    "config": CONFIG,
    "host": server("user_data_format: SOFTWARE_CONFIG"),
    "run": of("Heat::SoftwareDeployment", "config: @config, server: @host"),
}
TOKEN = of("Heat::RandomString")


def wait(count=1):
    return of("Heat::WaitCondition", f"handle: @handle, timeout: 60, count: {count}")


def scaling(member):
    return of("Heat::AutoScalingGroup", f"min_size: 1, max_size: 2, resource: {member}")


def allowing(prefix):
    return of("Neutron::SecurityGroup", f"rules: [{{remote_ip_prefix: {prefix}}}]")


def addresses_on(network):
    return value(f"{{get_attr: [host, networks, {network}]}}")


NAMED = NETWORK | {
    "net": of("Neutron::Net", "name: front"),
    "host": server("networks: [{network: @net}]"),
}
SCRIPT = "{template: CALL; CALL, params: {CALL: {get_attr: [handle, curl_cli]}}}"
SIGNALS_TWICE = {"handle": HANDLE, "host": server(f"user_data: {{str_replace: {SCRIPT}}}")}
OPEN = NETWORK | {"net": of("Neutron::Net", "port_security_enabled: false")}
ZONE = of("Designate::Zone", "name: example.org., email: admin.example.org")


def signalling(id):
    script = f"""'CALL -d {{"id": "{id}"}} # NAME'"""
    params = "{CALL: {get_attr: [handle, curl_cli]}, NAME: 'node%index%'}"
    text = f"{{str_replace: {{template: {script}, params: {params}}}}}"
    return resources(handle=HANDLE, all=group(2, server(f"user_data: {text}")), ready=wait(2))


def pool(protocol):
    return of("Octavia::Pool", f"listener: @front, lb_algorithm: ROUND_ROBIN, protocol: {protocol}")


def monitor(properties):
    return of(
        "Octavia::HealthMonitor", f"pool: p, delay: 1, timeout: 1, max_retries: 1, {properties}"
    )


def backend(port):
    return of("Octavia::PoolMember", f"pool: p, address: 192.0.2.1, protocol_port: {port}")


def records(name):
    return of("Designate::RecordSet", f"zone: @zone, name: {name}, type: A, records: [192.0.2.1]")


def web_rule(properties):
    return of("Neutron::SecurityGroupRule", f"security_group: web, {properties}")


REFUSED = "error cloud-refuses"

STACKS = {
    "groups on a port of an open network": (
        resources(OPEN, port=of("Neutron::Port", "network: @net, security_groups: [web]")),
        REFUSED,
    ),
    "a port that turns its own security on": (
        resources(
            OPEN,
            port=of(
                "Neutron::Port", "network: @net, security_groups: [a], port_security_enabled: true"
            ),
        ),
        None,
    ),
    "groups on a server of an open network": (
        resources(OPEN, host=server("networks: [{network: @net}], security_groups: [web]")),
        REFUSED,
    ),
    "only the default group there": (
        resources(OPEN, host=server("networks: [{network: @net}], security_groups: [default]")),
        None,
    ),
    "the longest metadata": (resources(host=server(f"metadata: {{a: {'x' * 255}}}")), None),
    "longer metadata": (resources(host=server(f"metadata: {{a: [{'x' * 252}]}}")), REFUSED),
    "a slash in a key of metadata": (resources(host=server("metadata: {a/b: c}")), REFUSED),
    "long user data": (resources(host=server(f"user_data: {'x' * 49_150}")), REFUSED),
    "a TCP pool behind HTTP": (resources(front=listener("HTTP"), back=pool("TCP")), REFUSED),
    "an HTTP pool behind TCP": (resources(front=listener("TCP"), back=pool("HTTP")), None),
    "two pools for a listener": (
        resources(front=listener("TCP"), a=pool("TCP"), b=pool("TCP")),
        "error shared-exclusive",
    ),
    "a path for a TCP monitor": (resources(it=monitor("type: TCP, url_path: /")), REFUSED),
    "two monitors for a pool": (
        resources(a=monitor("type: TCP"), b=monitor("type: HTTP, url_path: /")),
        "error shared-exclusive",
    ),
    "one member twice": (resources(a=backend(80), b=backend(80)), "error shared-exclusive"),
    "one address on two ports": (resources(a=backend(80), b=backend(81)), None),
    "a zone without its dot": (resources(zone=ZONE.replace("org.,", "org,")), REFUSED),
    "records in their zone": (
        resources(zone=ZONE, a=records("www"), b=records("Example.org.")),
        None,
    ),
    "records of another zone": (resources(zone=ZONE, a=records("myexample.org.")), REFUSED),
    "one rule twice": (
        resources(a=web_rule("protocol: icmp"), b=web_rule("protocol: icmp, description: again")),
        "error invalid-security-rule",
    ),
    "one rule by its protocol's name and number": (
        resources(a=web_rule("protocol: tcp"), b=web_rule("protocol: '6'")),
        "error invalid-security-rule",
    ),
    "one rule with and without the range of everyone": (
        resources(
            a=web_rule("protocol: udp"), b=web_rule("protocol: udp, remote_ip_prefix: 0.0.0.0/0")
        ),
        "error invalid-security-rule",
    ),
    "rules that differ in their ranges' host bits": (
        resources(
            a=web_rule("remote_ip_prefix: 10.0.0.5/24"), b=web_rule("remote_ip_prefix: 10.0.0.0/24")
        ),
        None,
    ),
    "rules that differ": (
        resources(a=web_rule("remote_group: a"), b=web_rule("remote_group: b")),
        None,
    ),
    "one id from all servers": (signalling("ready"), "warning endless-wait"),
    "an id for each server": (signalling("NAME"), None),
    "an id that the shell fills in": (signalling("n$RANDOM"), None),
    "Swift's handle for a wait condition": (
        resources(handle=of("Heat::SwiftSignalHandle"), host=TOLD, ready=wait()),
        "error wrong-id",
    ),
    "an address outside the network's subnet": (
        resources(NETWORK, port=port_at("10.0.1.5")),
        "error invalid-address",
    ),
    "the address that a router takes": (
        resources(ROUTED, port=port_at("10.0.0.1")),
        "error shared-exclusive",
    ),
    "the gateway's address with no router": (resources(NETWORK, port=port_at("10.0.0.1")), None),
    "subnets that overlap on a network": (
        resources(NETWORK, other=of("Neutron::Subnet", "network: @net, cidr: 10.0.0.128/25")),
        "error invalid-address",
    ),
    "one range on two networks": (
        resources(NETWORK, other=of("Neutron::Subnet", "network: private, cidr: 10.0.0.0/24")),
        None,
    ),
    "a floating IP with its route": (resources(ROUTED, port=PORT, public=FLOATING), None),
    "a router with no gateway": (
        resources(ROUTED, router=of("Neutron::Router"), port=PORT, public=FLOATING),
        "error no-route",
    ),
    "a port for two servers": (
        resources(
            NETWORK,
            port=PORT,
            a=server("networks: [{port: @port}]"),
            b=server("networks: [{port: @port}]"),
        ),
        "error shared-exclusive",
    ),
    "a port for a group of one": (
        resources(NETWORK, port=PORT, all=group(1, server("networks: [{port: @port}]"))),
        None,
    ),
    "a port for a large group": (
        resources(NETWORK, port=PORT, all=group(5000, server("networks: [{port: @port}]"))),
        "error shared-exclusive",
    ),
    "a volume attached twice": (
        resources(disk=of("Cinder::Volume", "size: 1"), a=attach("@disk", 1), b=attach("@disk", 2)),
        "error shared-exclusive",
    ),
    "a volume whose type may allow that": (
        resources(
            disk=of("Cinder::Volume", "size: 1, volume_type: shared"),
            a=attach("@disk", 1),
            b=attach("@disk", 2),
        ),
        None,
    ),
    "two listeners on a port": (
        resources(a=listener("TCP"), b=listener("HTTP")),
        "error shared-exclusive",
    ),
    "a port number for TCP and UDP": (resources(a=listener("TCP"), b=listener("UDP")), None),
    "a member's id as a server's": (
        resources(all=group(9, of("Cinder::Volume", "size: 1")), a=attach(1, "@all")),
        "error wrong-id",
    ),
    "a list of ids of the wrong kind": (
        resources(
            all=group(9, of("Neutron::Net")),
            port=of("Neutron::Port", "network: n, security_groups: {get_attr: [all, refs]}"),
        ),
        "error wrong-id",
    ),
    "the last member of a large group": (
        resources(all=group(500, TOKEN), last=value("{get_attr: [all, resource.499.value]}")),
        None,
    ),
    "one past it": (
        resources(all=group(500, TOKEN), last=value("{get_attr: [all, resource.500.value]}")),
        "error unknown-member",
    ),
    "a member past a removed one": (
        resources(
            all=group(2, TOKEN, "removal_policies: [{resource_list: ['0']}]"),
            last=value("{get_attr: [all, resource.2.value]}"),
        ),
        None,
    ),
    "an index that only the last member overflows": (
        resources(all=group(300, port_at("'10.0.0.%index%'").replace("@net", "private"))),
        "error broken-constraint",
    ),
    "an index in a scaling group": (
        resources(all=scaling(server("name: web-%index%"))),
        "warning index-not-filled",
    ),
    "an index that the outer group takes": (
        resources(all=group(2, group(2, server("name: web-%index%")))),
        "warning index-not-filled",
    ),
    "a handle that reaches its server in a config": (
        resources(
            handle=HANDLE,
            ready=wait(),
            script=of("Heat::SoftwareConfig", "config: {get_attr: [handle, curl_cli]}"),
            parts=of("Heat::MultipartMime", "parts: [{config: @script}]"),
            host=server("user_data: @parts, user_data_format: RAW"),
        ),
        None,
    ),
    "a handle in a config that no server gets": (
        resources(
            handle=HANDLE,
            ready=wait(),
            script=of("Heat::SoftwareConfig", "config: {get_attr: [handle, curl_cli]}"),
        ),
        "warning endless-wait",
    ),
    "as many signals as servers": (
        resources(handle=HANDLE, ready=wait(7), all=group(7, TOLD)),
        None,
    ),
    "more signals than servers": (
        resources(handle=HANDLE, ready=wait(8), all=group(7, TOLD)),
        "warning endless-wait",
    ),
    "a deployment's output": (resources(DEPLOYED, read=value("{get_attr: [run, result]}")), None),
    "an output that its config lacks": (
        resources(DEPLOYED, read=value("{get_attr: [run, results]}")),
        "error unknown-attribute",
    ),
    "a deployment beside a server that does not poll": (
        resources(DEPLOYED, host=server()),
        "error conflicting-properties",
    ),
    "a server on a network with no subnet": (
        resources(net=NETWORK["net"], host=server("networks: [{network: @net}]")),
        "error network-mismatch",
    ),
    "a floating IP from a network that is not external": (
        resources(NETWORK, public=of("Neutron::FloatingIP", "floating_network: @net")),
        "error no-route",
    ),
    "two floating IPs for a port": (
        resources(ROUTED, port=PORT, a=FLOATING, b=FLOATING),
        "error shared-exclusive",
    ),
    "a port for a scaling group that starts with one": (
        resources(NETWORK, port=PORT, all=scaling(server("networks: [{port: @port}]"))),
        "warning shared-exclusive",
    ),
    "an id as a range": (resources(NETWORK, web=allowing("@subnet")), "error wrong-id"),
    "a bare address as a range": (
        resources(NETWORK, port=PORT, web=allowing("{get_attr: [port, fixed_ips, 0, ip_address]}")),
        "error broken-constraint",
    ),
    "an address as an id": (
        resources(
            ip=of("Neutron::FloatingIP", "floating_network: public"),
            use=of(
                "Neutron::FloatingIPAssociation",
                "port_id: p, floatingip_id: {get_attr: [ip, floating_ip_address]}",
            ),
        ),
        "error wrong-id",
    ),
    "a server's addresses on its network": (resources(NAMED, read=addresses_on("front")), None),
    "the same, by the network's name in the template": (
        resources(NAMED, read=addresses_on("net")),
        "warning empty-attribute",
    ),
    "a handle's id in place of its command": (
        resources(handle=HANDLE, ready=wait(), host=server("user_data: @handle")),
        "warning endless-wait",
    ),
    "a script that signals often enough": (resources(SIGNALS_TWICE, ready=wait(2)), None),
    "one that does not": (resources(SIGNALS_TWICE, ready=wait(3)), "warning endless-wait"),
    "deployments onto a large group that does not poll": (
        resources(
            all=group(50, server()),
            run=of("Heat::SoftwareDeploymentGroup", "servers: {get_attr: [all, refs_map]}"),
        ),
        "error config-never-runs",
    ),
    "a misspelt input": (
        resources(
            DEPLOYED,
            config=of("Heat::SoftwareConfig", "config: run, inputs: [{name: port}]"),
            run=DEPLOYED["run"].replace("@host", "@host, input_values: {prot: 1, other: 2}"),
        ),
        "warning unknown-input",
    ),
    "an index in text that is not known yet": (
        resources(a=server("name: {list_join: ['-', [{get_param: OS::stack_name}, '%index%']]}")),
        "warning index-not-filled",
    ),
    "a misspelt function where text is wanted, as one finding": (
        resources(host=server("name: {get_parm: name}")),
        "error wrong-type",
    ),
    "an unknown type, and nothing about its users": (
        resources(odd="{type: My::Type}", read=value("{get_attr: [odd, anything]}")),
        "error unknown-type",
    ),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_stack(name):
    template, verdict = STACKS[name]
    assert verdicts(template) == ([verdict] if verdict else [])


@pytest.mark.parametrize(
    ("expression", "code"),
    [
        ("{getparam: a}", "unknown-function"),
        ("{get_attribute: [a, b]}", "unknown-function"),
        ("{Get_Param: a}", "unknown-function"),
        ("{lsit_join: [',', [a]]}", "unknown-function"),
        ("{'get_param:a': null}", "function-as-data"),
        ("{equals: [{get_param: OS::stack_id}, a]}", "function-as-data"),
        ("{get_url: {url: x}}", None),
        ("{get_input: port}", None),
        ("{filter: name, repeat: 3, contains: [a, b], if: ready}", None),
        ("{ports: [22:22]}", "retyped-scalar"),
        ("{permissions: 0644, enabled: yes, ratio: 0.50}", None),
        ("{str_replace: {template: chmod MODE, params: {MODE: 0644}}}", "retyped-scalar"),
        ("{str_replace: {template: $HOST $HOST_NAME, params: {$HOST: a}}}", "placeholder-in-word"),
    ],
)
def test_a_value(expression, code):
    assert verdicts(resources(it=value(expression))) == ([f"warning {code}"] if code else [])


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("{equals: [{get_param: word}, 'True']}", None),
        ("{equals: [{get_param: word}, 'true']}", "never-equal"),
        ("{contains: [80, {get_param: ports}]}", "never-equal"),
        ("{contains: ['80', {get_param: ports}]}", None),
        ("{equals: [word, 'True']}", "constant-condition"),
        ("{equals: [{get_param: word}, {get_param: word}]}", "constant-condition"),
        ("{or: [known, {not: known}]}", "constant-condition"),
        ("{equals: [{get_parm: word}, a]}", "unknown-function"),
    ],
)
def test_a_condition(condition, code):
    template = f"""
        parameters:
          word: {{type: string, default: true}}
          ports: {{type: comma_delimited_list}}
        conditions: {{known: true, it: {condition}}}
        """
    assert verdicts(template) == ([f"warning {code}"] if code else [])


@pytest.mark.parametrize(("given", "found"), [("true", ["warning never-equal"]), ("'true'", [])])
def test_a_boolean_that_crosses_into_a_string_is_capitalised(given, found):
    child = """
        parameters: {secure: {type: string}}
        conditions: {it: {equals: [{get_param: secure}, 'true']}}
        """
    assert verdicts(resources(it=of("child.yaml", f"secure: {given}")), child=child) == found


def test_an_item_with_a_comma_does_not_cross_into_a_nested_list():
    child = "parameters: {names: {type: comma_delimited_list}}"
    assert verdicts(resources(a=of("child.yaml", "names: ['a,b']")), child=child) == [
        "warning comma-list"
    ]


def test_a_mapping_for_one_resource_must_name_its_type():
    registry = "resource_registry: {resources: {token: {OS::Heat::Value: OS::Heat::None}}}"
    assert verdicts(resources(token=TOKEN), registry) == ["warning unused-mapping"]


def test_text_that_yaml_retypes_is_found_wherever_text_is_wanted():
    template = "parameters: {country: {type: string}, size: {type: number}}\n" + resources(
        host=server("name: 0755, metadata: {managed: no}, config_drive: yes")
    )
    found = check(program_of(template, "parameters: {country: NO, size: 010}"))
    assert [each.message.split()[2] for each in found] == ["NO", "010", "0755", "no"]


def test_each_retired_type_is_reported():
    retired = [name for name in type_names() if resource_type(name).retired]
    template = resources({f"r{n}": f"{{type: {name}}}" for n, name in enumerate(retired)})
    assert verdicts(template) == ["warning retired-type"] * 32


def test_a_port_in_a_nested_template_must_wait_for_the_subnet():
    child = "parameters: {on: {type: string}}\n".replace("on", "home") + resources(
        port=of("Neutron::Port", "network: {get_param: home}")
    )
    racing, waiting = (of("child.yaml", "home: @net", more) for more in ("", "depends_on: subnet"))
    assert verdicts(resources(NETWORK, app=racing), child=child) == ["warning missing-order"]
    assert verdicts(resources(NETWORK, app=waiting), child=child) == []


def test_a_registry_may_offer_more_than_the_stack_uses():
    registry = "resource_registry: {Site::Database: OS::Heat::None, Site::Web: OS::Heat::None}"
    assert verdicts(resources(web="{type: Site::Web}"), registry) == []


OFF = "parameters: {size: {type: number, default: 0}}\n" + (
    "conditions: {wanted: {not: {equals: [{get_param: size}, 0]}}}\n"
)
MISTAKE = of("Cinder::Volume", "size: 1, colour: red")


@pytest.mark.parametrize(
    "section",
    [
        resources(disk=MISTAKE.replace("}, ", "}, condition: wanted")),
        resources(disks=group("{get_param: size}", MISTAKE)),
        resources(disks=of("child.yaml", more="condition: wanted")),
    ],
)
def test_an_error_in_a_branch_is_a_warning_until_the_branch_is_on(section):
    child = resources(disk=MISTAKE)
    assert verdicts(OFF + section, child=child) == ["warning unknown-property"]
    assert verdicts(OFF + section, None, {"size": 1}, child=child) == ["error unknown-property"]


def test_the_other_side_of_an_if_is_checked():
    template = OFF + resources(it=value("{if: [wanted, {get_resource: ghost}, none]}"))
    assert verdicts(template) == ["warning unknown-resource"]


def test_an_attribute_of_a_group_of_none_is_checked():
    template = resources(all=group(0, TOKEN), read=value("{get_attr: [all, values]}"))
    assert verdicts(template) == ["warning unknown-attribute"]


def test_a_branch_is_not_judged_by_the_value_that_keeps_it_off():
    disk = of("Cinder::Volume", "size: {get_param: size}", "condition: wanted")
    user = attach("@disk", "x").replace("}, }", "}, condition: wanted}")
    assert verdicts(OFF + resources(disk=disk, user=user)) == []


def test_resources_under_opposite_conditions_may_share_a_port():
    unknown = "parameters: {big: {type: boolean}}\nconditions: {big: {get_param: big}}\n"
    a, b = (server("networks: [{port: p}]", f"condition: {c}") for c in ("big", "{not: big}"))
    assert verdicts(unknown + resources(a=a, b=b)) == []


def test_a_recursion_that_a_condition_ends_is_sound():
    template = (
        "parameters: {more: {type: boolean, default: true}}\n"
        "conditions: {more: {get_param: more}}\n"
    ) + resources(again=of("main.yaml", "more: false", "condition: more"))
    assert verdicts(template) == []


def test_a_nested_parameter_awaits_its_value_only_while_the_root_does():
    main = "parameters: {name: {type: string}}\n" + resources(app="{type: child.yaml}")
    child = "parameters: {image: {type: string}, size: {type: number}}"
    env = "parameter_defaults: {size: 1}"
    assert verdicts(main, env, child=child) == ["warning missing-parameter"]
    assert verdicts(main, env, {"name": "web"}, child=child) == ["error missing-property"]
