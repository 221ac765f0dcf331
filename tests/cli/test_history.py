"""Who asked for each operation, from which commit, and why."""

import subprocess

from tests.support.command import hotplate, hotplate_json, up, write


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def test_history_has_the_user_the_commit_and_the_message(tmp_path):
    main = write(tmp_path, "main.yaml", "resources: {}")
    up(main, env={"HOTPLATE_USER": "first"})
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    commit = git(tmp_path, "rev-parse", "HEAD").strip()
    up(main, "--message", "Two\nlines \x1b[2J", env={"GITLAB_USER_LOGIN": "second"})
    up(write(tmp_path, "main.yaml", "resources: {a: {type: OS::Heat::None}}"))
    hotplate("rollback", "demo", "--yes", env={"HOTPLATE_USER": "fourth"})

    history = hotplate_json("history", "demo")
    assert [history[n]["user"] for n in (0, 1, 3)] == ["first", "second", "fourth"]
    assert [(each["commit"], each["uncommitted"], each["message"]) for each in history] == [
        (None, False, None),
        (commit, False, "Two\nlines \x1b[2J"),
        (commit, True, None),
        (None, False, None),
    ]
    lines = hotplate("history", "demo").stdout.splitlines()
    assert len(lines) == 5 and f"{commit[:10]}+" in lines[3] and r"Two\nlines \x1b" in lines[2]
