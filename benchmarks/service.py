"""`kbshell serve` under wrk, beside FastAPI with zen-engine, and its pages under 200 consultations."""

import asyncio
import gc
import json
import random
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from benchmarks.harness import arguments, table
from benchmarks.lookup import as_rules, as_zen, rows_of

ROWS, SECONDS, CONNECTIONS = rows_of(100), 3, 64
MILLION = 1_000_000
PEOPLE, THINKING = 200, (1, 5)  # seconds before each answer
BODIES = [json.dumps({"answers": {"region": region, "amount": low + 7}}) for region, low, _ in ROWS]
SCRIPT = f"""
local bodies, at = {{{", ".join(f"'{body}'" for body in BODIES)}}}, 0
function request()
  at = at % #bodies + 1
  return wrk.format("POST", nil, {{["Content-Type"] = "application/json"}}, bodies[at])
end"""


def peer():
    """It records nothing, and neither validates its request nor leaves the event loop."""
    from fastapi import FastAPI, Request
    from fastapi.responses import JSONResponse

    app, decision = FastAPI(), as_zen(ROWS)

    @app.post("/api/bases/fees/decide")
    async def decide(request: Request):
        return JSONResponse(decision.evaluate((await request.json())["answers"])["result"])

    return app


@contextmanager
def serving(*command):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [sys.executable, "-m", *map(str, command), "--port", str(port)], **quiet
    ) as process:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        probe.sendall(b"GET /health HTTP/1.0\r\n\r\n")
                        probe.recv(1)  # it listens before it is ready
                        break
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.terminate()


def load(port, script, seconds, connections=CONNECTIONS):
    """Requests a second, and how many."""
    address = f"http://127.0.0.1:{port}/api/bases/fees/decide"
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", script, address]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.search(r"Requests/sec: *(\S+)", report)[1]), int(
        re.search(r"(\d+) requests in", report)[1]
    )


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def decisions(folder, full):
    (base := folder / "fees.kb").write_text(as_rules(ROWS))
    (script := folder / "post.lua").write_text(SCRIPT)
    with (
        serving("kbshell", "serve", base, "--store", folder / "fees.db") as (ours, pid),
        serving("uvicorn", "benchmarks.service:peer", "--factory", "--no-access-log") as (theirs, _),
    ):
        rounds = [[load(port, script, SECONDS) for port in (ours, theirs)] for _ in range(3)]
        own, other = (max(rate for rate, _ in side) for side in zip(*rounds))
        yield "Decisions a second, one worker", f"{own:,.0f}", f"{other:,.0f}", f"{own / other:.1f}×"
        count = sum(mine[1] for mine, _ in rounds)
        sizes = {count: megabytes(pid)}
        for goal in range(MILLION // 4, MILLION + 1, MILLION // 4) if full else ():
            while count < goal:
                count += load(ours, script, 2, 4 * CONNECTIONS)[1]
            sizes[count] = megabytes(pid)
        for count, size in sizes.items():
            yield f"Memory after {count:,} decisions", f"{size} MB", "", ""


def filled_in(page, draw):
    """A page's form, with random answers. Names are new each time, as they would be."""
    form = dict(re.findall(r'type="hidden" name="([\w-]+)" value="([^"]*)"', page))
    for tag, name in re.findall(r'(<input[^>]* name="(answer[\w-]*)"[^>]*>)', page):
        if "radio" in tag or "checkbox" in tag:
            form[name] = draw.choice(re.findall(rf'name="{name}" value="([^"]+)"', page))
        elif 'type="date"' in tag:
            form[name] = f"{draw.randint(2005, 2024)}-03-01"
        else:
            form[name] = draw.randint(1, 360) if 'class="short"' in tag else f"N{draw.randrange(MILLION)}"
    return form


async def consult(port, name, draw, times, deadline):
    """One person, who answers at random and begins again until the time is up."""

    async def fetch(path, form=None):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        began = time.perf_counter()
        while True:
            body = "" if form is None else urlencode(form | {"proof": "p"})
            method = "GET" if form is None else "POST"
            head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: kbshell_form=p"
            writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            text = (await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))).decode()
            assert head[9] in "23", head
            if not (moved := re.search(r"location: (\S+)", head)):
                writer.close()
                times.append(time.perf_counter() - began)
                return path, text
            path, form = moved[1], None

    path, text = "/result", ""
    while time.monotonic() < deadline:
        await asyncio.sleep(draw.uniform(*THINKING))
        path, text = await fetch(f"/{name}" if path.endswith("/result") else path, filled_in(text, draw))


def pages(folder, name, people, seconds=20):
    async def crowd(port):
        times, deadline = [], time.monotonic() + seconds
        await asyncio.gather(
            *(consult(port, name, random.Random(each), times, deadline) for each in range(people))
        )
        return sorted(times)

    with serving("kbshell", "serve", name, "--store", folder / f"{name}.db") as (port, _):
        gc.freeze()  # a pause in this process would count as the server's
        times = asyncio.run(crowd(port))
    median, slowest = (f"{times[int(len(times) * share)] * 1000:.0f} ms" for share in (0.5, 0.99))
    yield (
        f"{name}, {people} people: an answer with its next page; median, 99%",
        f"{median}, {slowest}",
        "",
        "",
    )


def main():
    full = arguments(__doc__).full
    with TemporaryDirectory() as folder:
        rows = [*decisions(Path(folder), full), *pages(Path(folder), "loan", PEOPLE)]
        rows += pages(Path(folder), "family", PEOPLE // 4)
    table("The service", ["Work", "kbshell", "FastAPI and zen", "Ratio"], rows)


if __name__ == "__main__":
    main()
