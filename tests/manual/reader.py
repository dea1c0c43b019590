"""Does what a page says, as its reader would."""

import io
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import pytest

import kbshell
from kbshell.shell.cli import invoke
from kbshell.shell.session import Session

TYPED = re.compile(r"(kb)?> ?(.*)")
FILE_NAME = re.compile(r"# ([\w.-]+\.kb)(, continued)?\n")
USUAL_PORT = ":8000"


class Reader:
    def __init__(self, monkeypatch):
        self.monkeypatch = monkeypatch
        self.variables = {}
        self.server = None
        self.port = ":0"  # nothing listens there, so an example reaches no server but the page's own
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def write_rules(self, text):
        """A block that begins `# NAME.kb` is that file, and `# NAME.kb, continued` adds to it."""
        if named := FILE_NAME.match(text):
            with open(named[1], "a" if named[2] else "w", encoding="utf-8") as file:
                file.write(text)
            kbshell.load(named[1])
        else:
            kbshell.parse(text)

    def run_python(self, text, mode="exec"):
        with redirect_stdout(io.StringIO()) as out:
            exec(compile(text.replace(USUAL_PORT, self.port), "the page", mode), self.variables)
        return out.getvalue()

    def run_command(self, command, shown):
        """Gives the exit status and all the output. It types what the page shows after a prompt."""
        command = command.replace("\\\n", " ").replace(USUAL_PORT, self.port)
        words = shlex.split(command, comments=True)
        typed = [found for line in shown if (found := TYPED.fullmatch(line))]
        if missing := [name for name in ("curl", "jq") if name in words and not shutil.which(name)]:
            pytest.skip(f"the rest of this page needs {missing[0]}")
        if words[0] == "export":
            self.monkeypatch.setenv(*words[1].split("=", 1))
            return 0, ""
        if words[:2] == ["kbshell", "serve"]:
            return 0, self._serve(words, shown).replace(self.port, USUAL_PORT)
        if words[0] == "kbshell" and not {"|", ">", ">>", "<", "&&"} & set(words):
            return self._run_here(words[1:], typed)
        lines = "".join(f"{each[2]}\n" for each in typed)
        done = subprocess.run(
            command, shell=True, input=lines, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return done.returncode, done.stdout

    def _run_here(self, arguments, typed):
        screen = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        keyboard = io.TextIOWrapper(io.BytesIO(), "utf-8")

        def readline():
            if not typed:
                return ""
            line = typed.pop(0)
            if line[1]:  # from a pipe, only the answers to questions are echoed
                print(line[0])
            return f"{line[2]}\n"

        keyboard.readline = readline
        self.monkeypatch.setattr(sys, "stdin", keyboard)
        with redirect_stdout(screen), redirect_stderr(screen):
            status = invoke(Session(), arguments)
        assert not typed, f"nothing asked for `{typed[0][0]}`\n{screen.buffer.getvalue().decode()}"
        return status, screen.buffer.getvalue().decode()

    def _serve(self, words, shown):
        """Leaves the server running on a free port, and gives what it printed as it started."""
        self.stop_server()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.port = f":{port}"
        log = Path("server.log")
        with log.open("w") as output:
            self.server = subprocess.Popen([*words, "--port", str(port)], stdout=output, stderr=output)
        while self.server.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                if log.read_text().count("\n") >= min(len(shown), 2):
                    return log.read_text()
            time.sleep(0.05)
        raise AssertionError(log.read_text())

    def stop_server(self):
        if self.server:
            self.server.terminate()
            self.server.wait()
