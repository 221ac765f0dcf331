import pytest

from tests.support.command import hotplate


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("hidden_stack_tag = []", "hidden_stack_tags"),
        ("hidden_stack_tags = 'a'", "hidden_stack_tags must be a list of texts"),
        ("port = true", "port must be a whole number"),
        ("stack_domain = 'heat'", "go together"),
        ("\nport = ", "line 2"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, said):
    (tmp_path / "server.toml").write_text(text + "\n")
    result = hotplate("serve", "--sandbox", "--config", tmp_path / "server.toml", status=2)
    assert said in result.stderr


def test_the_sandbox_is_served_on_loopback_only():
    assert "takes any token" in hotplate("serve", "--sandbox", "--host", "0.0.0.0", status=2).stderr


def test_a_cloud_must_be_named():
    assert "no cloud is named" in hotplate("serve", "--port", "0", status=2).stderr
