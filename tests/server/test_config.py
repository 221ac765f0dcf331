import pytest

from hotplate.server.config import Config, load_config
from tests.support.command import hotplate


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("hidden_stack_tag = []", "hidden_stack_tags"),
        ("hidden_stack_tags = 'a'", "hidden_stack_tags must be a list of texts"),
        ("port = true", "port must be a whole number"),
        ("stack_domain = 'heat'", "go together"),
        ("\nport = ", "line 2"),
        ("\nport = 80000", "server.toml:2: port must be at most"),
        ("\nignore = ['retired']", "server.toml:2: no rule has the code 'retired'"),
        ("types_for_members = ['OS::Nova::Flavour']", "Did you mean 'OS::Nova::Flavor'"),
        ("types_for_members = ['OS::Keystone::*']", "server.toml:1: there is no type"),
        ("template_hosts = ['https://git.example']", "is neither `host` nor `host:port`"),
        ("port = 1\n[projects.a]\nport = 2", "server.toml:3: port cannot be set for the project a"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, said):
    (tmp_path / "server.toml").write_text(text + "\n")
    result = hotplate("serve", "--sandbox", "--config", tmp_path / "server.toml", status=2)
    assert said in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_settings_read_the_same_however_they_were_saved(tmp_path, encoding):
    text = "ignore = ['retired-type']\r\ntypes_for_members = ['OS::Nova::Flavor']\r\n"
    (tmp_path / "server.toml").write_bytes(text.encode(encoding))
    expected = Config(ignore=("retired-type",), types_for_members=("OS::Nova::Flavor",))
    assert load_config(tmp_path / "server.toml") == expected


def test_the_sandbox_is_served_on_loopback_only():
    assert "takes any token" in hotplate("serve", "--sandbox", "--host", "0.0.0.0", status=2).stderr


def test_a_cloud_must_be_named():
    assert "no cloud is named" in hotplate("serve", "--port", "0", status=2).stderr
