import json
import subprocess
from base64 import b64decode
from email import message_from_string

from tests.support.compute import failure, ref, server, template


def user_data_of(world):
    guest = world.ask("get", "compute", f"/servers/{world.ids()['server']}/guest")["guest"]
    return b64decode(guest["user_data"]).decode()


def test_raw_user_data_may_be_the_id_of_a_config(world):
    config = ("OS::Heat::SoftwareConfig", {"config": "#!/bin/sh\necho grüß\n"})
    given = server(user_data=ref("config"), user_data_format="RAW")
    world.deploy(template(config=config, server=given))
    assert user_data_of(world) == "#!/bin/sh\necho grüß\n"


def test_the_cfntools_parts_store_the_script_and_run_it(world, tmp_path):
    """Plays cloud-init's part, with /var moved into a scratch folder."""
    source = json.loads(template(server=server(user_data="#!/bin/sh\necho grüß\n")))
    source["resources"]["server"]["metadata"] = {"role": "web"}
    world.deploy(json.dumps(source))
    (tmp_path / "log").mkdir()
    handler, output = {}, b""
    for part in message_from_string(user_data_of(world)).get_payload():
        kind, payload = part.get_content_type(), part.get_payload(decode=True)
        moved = payload.decode().replace("/var/", f"{tmp_path}/")
        if kind == "text/part-handler":
            exec(moved, handler)
        elif kind == "text/x-shellscript":
            output += subprocess.run(["sh", "-c", moved], check=True, capture_output=True).stdout
        else:
            handler["handle_part"](None, kind, part.get_filename(), payload)
    home = tmp_path / "lib/heat-cfntools"
    assert output.decode() == "grüß\n"
    assert json.loads((home / "cfn-init-data").read_text()) == {"role": "web"}
    assert (home / "provision-finished").exists()


def test_user_data_that_is_too_long_is_not_quoted(world):
    # Check lets this pass: only its MIME wrapping makes it too long.
    reason = failure(world.up(template(server=server(user_data="secret " * 7000))))
    assert "65,535" in reason
    assert "secret" not in reason
