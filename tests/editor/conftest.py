"""A small editor, which talks to `hotplate lsp` over its standard input and output."""

import itertools
import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

CURSOR = "‸"


def units(text, encoding):
    return len(text.encode(encoding)) // len(" ".encode(encoding))


class Editor:
    def __init__(self, process, root, encoding):
        self._process, self._ids = process, itertools.count(1)
        self._encoding = {"utf-8": "utf-8", "utf-16": "utf-16-le"}[encoding]
        self.folder = root
        self.texts, self.shown, self._versions = {}, {}, {}
        general = {"general": {"positionEncodings": [encoding]}} if encoding != "utf-16" else {}
        self.ask("initialize", processId=None, rootUri=root.as_uri(), capabilities=general)
        self.tell("initialized")

    def tell(self, method, id=None, **params):
        message = {"jsonrpc": "2.0", "method": method} | ({"id": id} if id else {})
        body = json.dumps(message | ({} if method in ("shutdown", "exit") else {"params": params}))
        self._process.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self._process.stdin.flush()

    def _receive(self):
        header = b"".join(iter(self._process.stdout.readline, b"\r\n"))
        message = json.loads(self._process.stdout.read(int(re.search(rb"\d+", header)[0])))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.shown[message["params"]["uri"]] = message["params"]
        return message

    def ask(self, method, **params):
        id = next(self._ids)
        self.tell(method, id, **params)
        while (message := self._receive()).get("id") != id:
            pass
        assert "error" not in message, message["error"]
        return message["result"]

    def leave(self, after=0):
        """Gives whatever the server sent between its shutdown and its exit."""
        self.ask("shutdown")
        time.sleep(after)
        self.tell("exit")
        sent = self._process.stdout.read()
        self._process.stdin.close()
        return sent

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def name(self, uri):
        return str(Path(unquote(urlsplit(uri).path)).relative_to(self.folder))

    def save(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")
        self.tell("workspace/didChangeWatchedFiles", changes=[])

    def type(self, name, text):
        """Open the file or change it, without saving. Gives the position of `CURSOR`."""
        uri, version = self.uri(name), next(self._ids)
        document, plain = {"uri": uri, "version": version}, text.replace(CURSOR, "")
        if name in self.texts:
            changes = [{"text": plain}]
            self.tell("textDocument/didChange", textDocument=document, contentChanges=changes)
        else:
            opened = document | {"languageId": "yaml", "text": plain}
            self.tell("textDocument/didOpen", textDocument=opened)
        self.texts[name], self._versions[uri] = plain, version
        *above, line = text.partition(CURSOR)[0].split("\n")
        return {"line": len(above), "character": units(line, self._encoding)}

    def close(self, name):
        del self.texts[name]
        self.tell("textDocument/didClose", textDocument={"uri": self.uri(name)})

    def at_cursor(self, feature, name, text):
        position = self.type(name, text)
        document = {"uri": self.uri(name)}
        return self.ask(f"textDocument/{feature}", textDocument=document, position=position)

    def findings(self, name):
        """Those for the latest text of an open file."""
        uri = self.uri(name)
        while self.shown.get(uri, {}).get("version") != self._versions[uri]:
            self._receive()
        return self.shown[uri]["diagnostics"]

    def wait_for(self, name, count):
        """Until any file, open or not, shows so many findings."""
        uri = self.uri(name)
        while uri not in self.shown or len(self.shown[uri]["diagnostics"]) != count:
            self._receive()
        return self.shown[uri]["diagnostics"]

    def split(self, name, range):
        """The file's text before a range, in it, and after it."""
        text = self.texts.get(name) or (self.folder / name).read_text(encoding="utf-8")
        lines, width = text.split("\n"), len(" ".encode(self._encoding))

        def offset(line, character):
            head = lines[line].encode(self._encoding)[: character * width]
            return sum(len(each) + 1 for each in lines[:line]) + len(head.decode(self._encoding))

        start, end = offset(**range["start"]), offset(**range["end"])
        return text[:start], text[start:end], text[end:]

    def edited(self, name, edit):
        before, _, after = self.split(name, edit["range"])
        return before + edit["newText"] + after


@contextmanager
def _running(root, encoding):
    command, pipe = [sys.executable, "-m", "hotplate", "lsp"], subprocess.PIPE
    log = root / ".log"
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors) as process,
    ):
        editor = Editor(process, root, encoding)
        yield editor
        if not process.stdin.closed:
            editor.leave()
    assert (process.returncode, log.read_text()) == (0, "")


@pytest.fixture(scope="module")
def _shared_editor(tmp_path_factory):
    with _running(tmp_path_factory.mktemp("workspace"), "utf-16") as editor:
        editor.root = editor.folder
        yield editor


@pytest.fixture
def editor(_shared_editor, tmp_path):
    """One server serves a module. Each test gets a folder deep enough to hide the others'."""
    editor = _shared_editor
    editor.folder = editor.root / tmp_path.name / "é 😀" / "project"
    editor.folder.mkdir(parents=True)
    yield editor
    for name in list(editor.texts):
        editor.close(name)


@pytest.fixture
def utf8_editor(tmp_path):
    with _running(tmp_path, "utf-8") as editor:
        yield editor
