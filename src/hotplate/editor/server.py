"""Speaks the Language Server Protocol, through pygls."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from hotplate.editor import answers
from hotplate.editor.files import Files, path_of
from hotplate.editor.project import Project
from hotplate.errors import HotplateError
from hotplate.language.diagnostics import Diagnostic
from hotplate.language.document import remember_parses_up_to
from hotplate.limits import MIB, Limits
from hotplate.project.settings import SETTINGS_FILE

_PAUSE_SECONDS = 0.15  # in typing, before the files are checked again
_WATCHED = ("**/*.{yaml,yml,template,hot,json,env}", f"**/{SETTINGS_FILE}")


class Server(LanguageServer):
    def __init__(self, limits: Limits) -> None:
        # Whole texts: pygls would apply a partial change at the wrong line after a form feed.
        super().__init__("hotplate", version("hotplate"), types.TextDocumentSyncKind.Full)
        self.project = Project(limits)
        self._findings: list[Diagnostic] | None = None
        self._marked: set[str] = set()  # the URIs that show findings now
        self._timer: asyncio.TimerHandle | None = None

    @property
    def findings(self) -> list[Diagnostic]:
        if self._findings is None:
            self._findings = self.project.findings()
        return self._findings

    def changed(self, *, on_disk: bool) -> None:
        if on_disk:
            self.project.forget_disk()
        self._findings = None
        self.cancel_check()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._publish)

    def cancel_check(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _publish(self) -> None:
        files = Files(self.workspace)
        by_uri: dict[str, list[types.Diagnostic]] = defaultdict(list)
        for found in self.findings:
            by_uri[files.uri(Path(found.span.file))].append(files.diagnostic(found))
        opened = (each.uri for each in self.workspace.text_documents.values())
        for uri in sorted({*self._marked, *by_uri, *opened}):
            params = types.PublishDiagnosticsParams(
                uri, by_uri.get(uri, []), files.version(path_of(uri))
            )
            self.text_document_publish_diagnostics(params)
        self._marked = set(by_uri)


def serve(limits: Limits) -> None:
    """Run the server on standard input and output, until the editor leaves."""
    remember_parses_up_to(128 * MIB)
    server = Server(limits)
    _follow_files(server)
    _answer_questions(server)
    server.start_io()


def _follow_files(server: Server) -> None:
    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        uris = [each.uri for each in server.workspace.folders.values()]
        server.project.folders = [path_of(uri) for uri in (*uris, server.workspace.root_uri) if uri]
        abilities = server.client_capabilities.workspace
        watching = abilities and abilities.did_change_watched_files
        if watching and watching.dynamic_registration:
            watchers = [types.FileSystemWatcher(pattern) for pattern in _WATCHED]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            wish = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            server.client_register_capability(types.RegistrationParams([wish]))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        server.project.edit(path_of(params.text_document.uri), params.text_document.text)
        server.changed(on_disk=True)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def edited(params: types.DidChangeTextDocumentParams) -> None:
        document = server.workspace.get_text_document(params.text_document.uri)
        server.project.edit(path_of(document.uri), document.source)
        server.changed(on_disk=False)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.project.close(path_of(params.text_document.uri))
        server.changed(on_disk=False)

    for method in (types.TEXT_DOCUMENT_DID_SAVE, types.WORKSPACE_DID_CHANGE_WATCHED_FILES):
        server.feature(method)(lambda _: server.changed(on_disk=True))
    # Findings that fell due later would be written to a stream that is closed.
    for method in (types.SHUTDOWN, types.EXIT):
        server.feature(method)(lambda _: server.cancel_check())


def _answer_questions(server: Server) -> None:
    def at_position(answer: Callable[..., Any]) -> Callable[[Any], Any]:
        def handle(params: types.TextDocumentPositionParams) -> Any:
            path = path_of(params.text_document.uri)
            with suppress(HotplateError):  # it stands among the file's findings
                return answer(server.project, Files(server.workspace), path, params.position)
            return None

        return handle

    triggers = types.CompletionOptions(trigger_characters=[" ", ":", ".", "[", "{"])
    server.feature(types.TEXT_DOCUMENT_COMPLETION, triggers)(at_position(answers.completion))
    server.feature(types.TEXT_DOCUMENT_HOVER)(at_position(answers.hover))
    server.feature(types.TEXT_DOCUMENT_DEFINITION)(at_position(answers.definition))

    kinds = types.CodeActionOptions([types.CodeActionKind.QuickFix, answers.FIX_ALL])

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)
    def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        path, files = path_of(params.text_document.uri), Files(server.workspace)
        actions = answers.code_actions(server.project, files, path, params.range, server.findings)
        wanted = tuple(params.context.only or [""])
        return [each for each in actions if (each.kind or "").startswith(wanted)]
