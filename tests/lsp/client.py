"""A client that speaks the protocol over a real server's standard input and output, and counts in UTF-16."""

import json
import queue
import re
import subprocess
import sys
import threading

CAPABILITIES = {"workspace": {"codeLens": {"refreshSupport": True}, "inlayHint": {"refreshSupport": True}}}


class Refused(Exception):
    pass


def position(text, offset):
    *above, line = re.split(r"\r\n|\r|\n", text[:offset])
    return {"line": len(above), "character": len(line.encode("utf-16-le", "surrogatepass")) // 2}


def offset(text, place):
    start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][place["line"]]
    units = text[start:].encode("utf-16-le", "surrogatepass")[: 2 * place["character"]]
    return start + len(units.decode("utf-16-le", "surrogatepass"))


def within(text, span):
    return text[offset(text, span["start"]) : offset(text, span["end"])]


def edited(text, edits):
    spans = [
        (offset(text, each["range"]["start"]), offset(text, each["range"]["end"]), each["newText"])
        for each in edits
    ]
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class Client:
    def __init__(self, folder):
        command = [sys.executable, "-m", "kbshell", "lsp"]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self.texts, self.versions, self.published, self.shown, self.replies = {}, {}, {}, [], {}
        self.inbox, self.count, self.log = queue.Queue(), 0, []
        threading.Thread(target=self.listen, daemon=True).start()
        threading.Thread(target=self.log.extend, args=[self.process.stderr], daemon=True).start()
        start = {"processId": None, "rootUri": folder.as_uri(), "capabilities": CAPABILITIES}
        self.capabilities = self.call("initialize", start)["capabilities"]
        self.send(method="initialized", params={})

    def listen(self):
        output = self.process.stdout
        while header := output.readline():
            while output.readline().strip():
                pass
            self.inbox.put(json.loads(output.read(int(header.split(b":")[1]))))

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def until(self, holds):
        while not holds():
            try:
                message = self.inbox.get(timeout=60)
            except queue.Empty:
                raise AssertionError(f"{self.published}\n{b''.join(self.log).decode()}") from None
            if "method" not in message:
                self.replies[message["id"]] = message
            elif "id" in message:
                self.send(id=message["id"], result=None)
            elif message["method"] == "textDocument/publishDiagnostics":
                self.published[message["params"]["uri"]] = message["params"]
            elif message["method"] == "window/showMessage":
                self.shown.append(message["params"]["message"])

    def begin(self, method, params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        return self.count

    def result(self, number):
        self.until(lambda: number in self.replies)
        if "error" in (reply := self.replies.pop(number)):
            raise Refused(reply["error"]["code"], reply["error"]["message"])
        return reply["result"]

    def call(self, method, params):
        return self.result(self.begin(method, params))

    def type(self, path, text):
        """Open a buffer, or give it a new text."""
        uri, is_open = path.as_uri(), path in self.texts
        self.texts[path], self.versions[path] = text, self.versions.get(path, 0) + 1
        document = {"uri": uri, "version": self.versions[path]}
        if is_open:
            self.send(
                method="textDocument/didChange",
                params={"textDocument": document, "contentChanges": [{"text": text}]},
            )
        else:
            self.send(
                method="textDocument/didOpen",
                params={"textDocument": document | {"languageId": "kb", "text": text}},
            )

    def close(self, path):
        del self.texts[path]
        self.send(method="textDocument/didClose", params={"textDocument": {"uri": path.as_uri()}})

    def about(self, path, at=None, **params):
        """A request's parameters. `at` is an offset, or some of the text with `|` for the cursor."""
        if isinstance(at, str):
            at = self.texts[path].index(at.replace("|", "")) + at.index("|")
        place = {} if at is None else {"position": position(self.texts[path], at)}
        return {"textDocument": {"uri": path.as_uri()}, **place, **params}

    def ask(self, feature, path, at=None, **params):
        return self.call(f"textDocument/{feature}", self.about(path, at, **params))

    def diagnostics(self, path, *codes):
        """Wait until the current text of a file has diagnostics with just these codes."""

        def arrived():
            latest = self.published.get(path.as_uri())
            current = latest and (path not in self.texts or latest.get("version") == self.versions[path])
            return current and sorted(each["code"] for each in latest["diagnostics"]) == sorted(codes)

        self.until(arrived)
        return self.published[path.as_uri()]["diagnostics"]

    def leave(self):
        self.call("shutdown", None)
        self.send(method="exit")
        self.process.stdin.close()
        return self.process.wait(30)
