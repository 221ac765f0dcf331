"""The rules of `--select security`: what each finds beyond its page, and where it keeps quiet."""

import pytest

from hotplate.check import Ruleset, check, present, render
from hotplate.check.explanations import explanation
from tests.check.test_rules import group, of, resources, server
from tests.support.checking import program_of

SSH = "protocol: tcp, port_range_min: 22, port_range_max: 22"
PASSWORD = "parameters: {db_password: {type: string, hidden: true}}\n"
GIVEN = "{get_param: db_password}"


def findings(*args, **kwargs):
    found = check(program_of(*args, **kwargs), ruleset=Ruleset(["security"]))
    assert not [each for each in found if explanation(each.code).binding], found
    return [each for each in found if explanation(each.code).rule_set]


def codes(*args, **kwargs):
    return [each.code for each in findings(*args, **kwargs)]


def filtering(rule=SSH, more=""):
    return of("Neutron::SecurityGroup", f"rules: [{{{rule}}}], {more}")


def port(more="security_groups: [@sg]"):
    return of("Neutron::Port", f"network: private, {more}")


def floating(target="@port", more=""):
    return of("Neutron::FloatingIP", f"floating_network: public, port_id: {target}", more)


PUBLIC = {"sg": filtering(), "port": port(), "web": server("networks: [{port: @port}]")}
PUBLIC |= {"fip": floating()}


def test_the_set_is_off_unless_it_is_selected():
    assert check(program_of(resources(PUBLIC))) == []


@pytest.mark.parametrize(
    ("rule", "is_open"),
    [
        (SSH, True),
        (f"{SSH}, remote_ip_prefix: 0.0.0.0/0", True),
        (f"{SSH}, remote_ip_prefix: 128.0.0.0/1", True),
        (f"{SSH}, remote_ip_prefix: '::/0', ethertype: IPv6", True),
        (f"{SSH}, remote_group_id: other", True),  # it is ignored without remote_mode
        ("protocol: 6, port_range_min: 3000, port_range_max: 4000", True),
        ("protocol: udp", True),
        ("direction: ingress", True),
        (f"{SSH}, remote_ip_prefix: 10.0.0.0/8", False),
        (f"{SSH}, remote_mode: remote_group_id", False),
        (f"{SSH}, direction: egress", False),
        (f"{SSH}, remote_ip_prefix: {{get_param: later}}", False),
        ("protocol: tcp, port_range_min: {get_param: later}, port_range_max: 22", False),
        ("protocol: udp, port_range_min: 22, port_range_max: 22", False),
        ("protocol: tcp, port_range_min: 80, port_range_max: 443", False),
        ("protocol: icmp", False),
    ],
)
def test_which_rules_admit_everybody(rule, is_open):
    text = "parameters: {later: {type: string}}\n" + resources(sg=filtering(rule))
    assert codes(text) == ["open-port"] * is_open


def test_an_exposure_names_its_server_its_rule_and_its_floating_ip_across_templates():
    inner = "parameters: {groups: {type: comma_delimited_list}}\n" + resources(
        PUBLIC, sg=of("Heat::None"), port=port("security_groups: {get_param: groups}")
    )
    main = resources(sg=filtering(), pool=group(50, of("inner.yaml", "groups: [@sg]")))
    [found] = findings(main, inner=inner)
    assert (found.severity, found.span.file, found.span.line) == ("error", "main.yaml", 3)
    assert found.message == (
        "everybody can reach SSH (port 22) on 'web',"
        " through this rule of 'sg' and the floating IP 'fip'"
    )
    assert "inner.yaml:6" in found.help


def own_port(wish="", groups="[@sg]"):
    return server(f"security_groups: {groups}, networks: [{{network: private, {wish}}}]")


def rule_in(named, more=""):
    return of("Neutron::SecurityGroupRule", f"security_group: {named}, {SSH}, {more}")


def forwarding(number):
    properties = f"internal_port: @port, internal_port_number: {number}, external_port: 2222"
    more = "floating_ip: x, protocol: tcp, internal_ip_address: 10.0.0.5"
    return of("Neutron::FloatingIPPortForward", f"{properties}, {more}")


NOTHING = of("Heat::None")
EMPTY_GROUP = of("Neutron::SecurityGroup")
BY_ATTRIBUTE = floating("{get_attr: [web, addresses, private, 0, port]}")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "exposed-port"),
        (
            {"sg": filtering(more="name: ssh"), "port": port("security_groups: [ssh]")},
            "exposed-port",
        ),
        ({"sg": EMPTY_GROUP, "rule": rule_in("@sg")}, "exposed-port"),
        ({"sg": rule_in("default"), "port": port("")}, "exposed-port"),
        ({"port": NOTHING, "web": own_port(), "fip": BY_ATTRIBUTE}, "exposed-port"),
        (
            {"port": NOTHING, "web": own_port("subnet: s, floating_ip: x"), "fip": NOTHING},
            "exposed-port",
        ),
        ({"fip": forwarding(22)}, "exposed-port"),
        ({"fip": forwarding(80)}, "open-port"),
        ({"fip": NOTHING}, "open-port"),
        ({"fip": floating(more="condition: false")}, "open-port"),
        ({"port": port("security_groups: [other]")}, "open-port"),
        ({"sg": filtering(f"{SSH}, ethertype: IPv6")}, "open-port"),
        ({"sg": EMPTY_GROUP, "rule": rule_in("@sg", "remote_group: @sg")}, None),
    ],
)
def test_what_makes_an_open_port_exposed(changes, expected):
    assert codes(resources(PUBLIC, changes)) == ([expected] if expected else [])


def test_a_server_on_the_external_network_needs_no_floating_ip():
    router = of("Neutron::Router", "external_gateway_info: {network: private}")
    assert codes(resources(sg=filtering(), web=own_port(), router=router)) == ["exposed-port"]


@pytest.mark.parametrize(("allowed", "count"), [("[]", 1), ("[0.0.0.0/0]", 1), ("[10.0.0.0/8]", 0)])
def test_a_listener_for_a_database(allowed, count):
    listener = f"loadbalancer: @lb, protocol: TCP, protocol_port: 3306, allowed_cidrs: {allowed}"
    text = resources(
        lb=of("Octavia::LoadBalancer", "vip_subnet: private"),
        listener=of("Octavia::Listener", listener),
        fip=floating("{get_attr: [lb, vip_port_id]}"),
    )
    assert codes(text) == ["exposed-port"] * count


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ("", ["exposed-port", "port-security-off"]),
        ("port_security_enabled: true", ["port-security-off"]),
    ],
)
def test_a_port_takes_its_security_from_its_network(own, expected):
    text = resources(
        net=of("Neutron::Net", "port_security_enabled: false"),
        port=of("Neutron::Port", f"network: @net, {own}"),
        fip=floating(),
    )
    assert sorted(codes(text)) == expected


def pair(address):
    return f"allowed_address_pairs: [{{ip_address: '{address}'}}]"


def share(kind, to):
    rules = f"[{{access_type: {kind}, access_to: '{to}'}}]"
    return of("Manila::Share", f"share_protocol: NFS, size: 1, access_rules: {rules}")


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (port(pair("10.0.0.0/8")), "wide-address-pair"),
        (port(pair("::/0")), "wide-address-pair"),
        (port(pair("fd00::/64")), None),
        (port(pair("10.0.0.5")), None),
        (own_port(f"port_extra_properties: {{{pair('0.0.0.0/0')}}}", "[]"), "wide-address-pair"),
        (own_port("port_extra_properties: {port_security_enabled: no}", "[]"), "port-security-off"),
        (of("Swift::Container", "X-Container-Write: 'a:b, *:*'"), "public-container"),
        (of("Swift::Container", "X-Container-Read: '.r:*.example.org,.r:-*'"), None),
        ("{type: AWS::S3::Bucket, properties: {AccessControl: PublicRead}}", "public-container"),
        (share("ip", "0.0.0.0/0"), "public-share"),
        (share("ip", "::/0"), "public-share"),
        (share("ip", "10.0.0.0/8"), None),
        (share("user", "0.0.0.0/0"), None),
        (of("Neutron::Net", "shared: true"), "shared-with-all"),
        (of("Neutron::ProviderNet", "network_type: vxlan"), "shared-with-all"),
        (of("Neutron::Net"), None),
        (of("Nova::Flavor", "ram: 512, vcpus: 1"), None),
        (server("admin_pass: ''"), None),
    ],
)
def test_single_resources(definition, expected):
    assert codes(resources(x=definition)) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("DBPassword: {type: string}", ["unhidden-password"]),
        ("api_key: {type: string, hidden: true, default: x}", ["hardcoded-password"]),
        ("db_pass: {type: string, hidden: true, default: ''}", []),
        ("db_user: {type: string, hidden: true, default: admin}", []),
        ("password_length: {type: string, default: '8'}", []),
        ("key_name: {type: string, default: mine}", []),
        ("bypass: {type: string, default: x}", []),
        ("use_password: {type: boolean, default: true}", []),
    ],
)
def test_which_parameters_are_passwords(declaration, expected):
    assert codes(f"parameters: {{{declaration}}}") == expected


def test_no_finding_quotes_a_password():
    text = "parameters: {password: {type: string, default: tangerine-42}}\n"
    text += resources(x=of("Keystone::User", "password: apricot-17"))
    program = program_of(text)
    found = findings(text)
    assert len(found) == 3
    for format in ("text", "json", "sarif"):
        report = render(present(found, program.bundle), format)
        assert "tangerine" not in report
        assert "apricot" not in report


def filled(text):
    return f"{{str_replace: {{template: {text}, params: {{PW: {GIVEN}}}}}}}"


@pytest.mark.parametrize(
    ("user_data", "leaks"),
    [
        (filled("use PW"), True),
        ("@mime", True),
        ("{get_attr: [key, private_key]}", True),
        (filled("unused"), False),
        (f"{{if: [false, {GIVEN}, plain]}}", False),
        (f"{{digest: [sha512, {GIVEN}]}}", False),
        ("{get_attr: [key, public_key]}", False),
        ("{get_attr: [name_suffix, value]}", False),
    ],
)
def test_what_puts_a_secret_into_user_data(user_data, leaks):
    text = PASSWORD + resources(
        key=of("Nova::KeyPair", "name: k, save_private_key: true"),
        name_suffix=of("Heat::RandomString"),
        config=of("Heat::CloudConfig", f"cloud_config: {{password: {GIVEN}}}"),
        mime=of("Heat::MultipartMime", "parts: [{config: @config}]"),
        web=server(f"user_data_format: RAW, user_data: {user_data}"),
    )
    assert codes(text) == ["secret-in-user-data"] * leaks


def test_a_secret_is_followed_into_a_nested_template_and_out_again():
    inner = "parameters: {word: {type: string}}\noutputs: {back: {value: {get_param: word}}}\n"
    inner += resources(web=server("metadata: {a: {get_param: word}}"))
    main = PASSWORD + "outputs: {all: {value: {get_attr: [pool, back]}}}\n"
    main += resources(pool=group(2, of("inner.yaml", f"word: {GIVEN}")))
    assert [each.message for each in findings(main, inner=inner)] == [
        "the metadata of 'web' holds a secret: db_password",
        "the output 'all' holds a secret: db_password",
    ]


def test_a_comment_silences_a_security_rule():
    assert codes("# hotplate: ignore-file[exposed-port]\n" + resources(PUBLIC)) == []
