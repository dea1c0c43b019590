import re
import subprocess
import sys
from contextlib import ExitStack
from html import unescape
from urllib.parse import urljoin

import pytest
from starlette.testclient import TestClient

from kbshell.service.app import application
from kbshell.service.settings import Settings
from kbshell.service.site import Site

TOKEN = "a token for the tests"
STAFF = {"Authorization": f"Bearer {TOKEN}"}


class Browser(TestClient):
    """A client that also fills in the last page's form."""

    def open(self, address, **options):
        self.page = self.get(address, **options)
        return self.page

    def follow(self, words):
        links = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', self.page.text, re.DOTALL)
        target = next(href for href, text in links if words in unescape(text))
        return self.open(urljoin(str(self.page.url), unescape(target)))

    def submit(self, to="", /, **fields):
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.page.text))
        self.page = self.post(urljoin(str(self.page.url), to), data=hidden | fields)
        return self.page

    def fill(self, **answers):
        """Submit a page of several questions, each of which is found by a word of its heading."""
        fields = {}
        for part in self.page.text.split('<div class="question">')[1:]:
            heading, suffix = re.search("<h2>(.*?)</h2>", part)[1], re.search(r'name="answer(-\w+)', part)[1]
            answer = next(answers[word] for word in answers if word in heading)
            fields |= {f"unknown{suffix}": "on"} if answer is None else {f"answer{suffix}": answer}
        return self.submit(**fields)

    @property
    def text(self):
        return " ".join(unescape(re.sub("<[^>]*>", " ", self.page.text)).split())


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Gives a client of a new application in this process. Its `site` is the application's."""
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def start(*paths, **settings):
            site = Site(Settings(paths, **{"token": TOKEN} | settings))
            client = stack.enter_context(Browser(application(site), base_url="http://127.0.0.1"))
            client.site = site
            return client

        yield start


@pytest.fixture
def server(tmp_path):
    """Starts `kbshell serve` on loopback, and gives the process with its `address` and `token`."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "kbshell", "serve", *arguments, "--port", "0"]
        process = subprocess.Popen(
            command,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        started.append(process)
        process.greeting = ""
        while "Serving on" not in process.greeting:
            line = process.stdout.readline()
            assert line, process.greeting
            process.greeting += line
        process.address = re.search(r"Serving on (\S+)\.", process.greeting)[1]
        process.token = (re.findall(r"Token: (\S+)", process.greeting) or [None])[0]
        return process

    yield start
    for process in started:
        process.terminate()
        process.communicate(timeout=30)
