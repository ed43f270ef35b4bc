"""Thirty visitors on one loopback server for two minutes, while some of them do long work.

Visitors speak Streamlit's websocket protocol, since thirty browsers would measure themselves.
"""

import argparse
import asyncio
import itertools
import json
import random
import sys
import tempfile
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.Element_pb2 import Element
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

import maxk_core as mk
from maxk_core import numerals
from tests.harness import Server, serve

VISITORS = 30
SECONDS = 120
THINKING = (2, 6)  # seconds between one visitor's changes
STEPS_AHEAD = 4  # slider positions that a browser fetches before a drag
DRAG_STEPS = 3  # and during one
JOBS = ("training", "proof", "surprise")  # `--jobs` chooses among them; each has one visitor
SWEEPING = 8  # visitors who draw the default scatter of 100 draws, each with settings of their own
WEIGHING_SECONDS = 2
PAGES = ("", "", "attention", "logits", "tour", "debugger", "input")
MODELS = ("overtrained", "overtrained", "undertrained", "k5", "k2")
_OPENER = build_opener(ProxyHandler({}))


@dataclass
class Record:
    waits: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    estimates: list[tuple[str, float, int, int, str]] = field(default_factory=list)
    previews: list[bool] = field(default_factory=list)  # answered, or refused as busy
    megabytes: list[float] = field(default_factory=list)
    processes: list[int] = field(default_factory=list)
    heavy: dict[str, list[float]] = field(default_factory=dict)


async def view(
    socket: ClientConnection, record: Record, page: str, query: dict[str, object], press: str = ""
) -> list[Element]:
    """Run one page to its end, and return what it drew."""
    request = BackMsg()
    request.rerun_script.page_name = page
    request.rerun_script.query_string = urlencode(query)
    if press:
        request.rerun_script.widget_states.widgets.add(id=press, trigger_value=True)
    await socket.send(request.SerializeToString())
    elements = []
    while True:
        message = ForwardMsg.FromString(await socket.recv(decode=False))
        if message.HasField("script_finished"):
            if message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                break
        elif message.delta.HasField("new_element"):
            elements.append(message.delta.new_element)
    record.faults += [str(element) for element in elements if is_fault(element)]
    return elements


def is_fault(element: Element) -> bool:
    if "presum" in element.alert.body:  # an estimator's own warning is a result
        return False
    return element.HasField("exception") or element.alert.format in (Alert.ERROR, Alert.WARNING)


async def preview(server: Server, record: Record, elements: list[Element], until: float) -> None:
    """What follow.js asks for while a student thinks: positions ahead, then those of a drag."""
    served = [json.loads(element.bidi_component.json or "{}") for element in elements]
    queries = {one["name"]: dict(parse_qsl(one["query"])) for one in served if one.get("query")}

    async def answered(sigma: float, ahead: bool) -> bool:
        charts = {name: urlencode({**query, "sigma": sigma}) for name, query in queries.items()}
        body = json.dumps({"charts": charts, "ahead": ahead}).encode()
        with await asyncio.to_thread(_OPENER.open, f"{server.url}/preview", body, 60) as response:
            record.previews.append(response.status == 200)
        return response.status == 200

    if not queries:  # no chart on this page follows a slider
        await asyncio.sleep(until - time.monotonic())
        return
    sigmas = (step / 100 for step in itertools.count(41))  # above any that a page was opened at
    for sigma in itertools.islice(sigmas, STEPS_AHEAD):
        if not await answered(sigma, ahead=True):
            break
    await asyncio.sleep(until - time.monotonic())
    for sigma in itertools.islice(sigmas, DRAG_STEPS):
        await answered(sigma, ahead=False)


async def student(
    server: Server, socket: ClientConnection, record: Record, seed: int, until: float
) -> None:
    """Open one page after another, each with new settings, and think in between."""
    rng = random.Random(seed)
    await asyncio.sleep(rng.uniform(0, THINKING[1]))
    while time.monotonic() < until:
        model = rng.choice(MODELS)
        sigma = rng.randrange(40) / 100
        bins = rng.randint(2, 15)
        query = {
            "model": model,
            "sigma": sigma,
            "seed": seed,
            "bins": bins,
            "step": rng.randint(1, 6),
        }
        page = rng.choice(PAGES)
        start = time.monotonic()
        elements = await view(socket, record, page, query)
        record.waits.append(time.monotonic() - start)
        if not any("-chart-" in element.bidi_component.id for element in elements):
            record.faults.append(f"no chart on /{page}")
        if any("-steps" in option for element in elements for option in element.selectbox.options):
            record.faults.append("another visitor's trained model is on offer")
        shown = [element.metric.body for element in elements if element.metric.label == "Estimate"]
        record.estimates += [(model, sigma, seed, bins, text) for text in shown]
        await preview(server, record, elements, time.monotonic() + rng.uniform(*THINKING))


async def heavy(
    socket: ClientConnection, record: Record, job: str, visitor: int, until: float
) -> None:
    """Do one of `JOBS`, or the scatter, again and again with new settings."""
    runs = record.heavy.setdefault(job, [])
    while time.monotonic() < until:
        start = time.monotonic()
        if job == "scatter":
            sigma = 0.1 + visitor / 1000 + len(runs) / 100_000
            drawn = await view(socket, record, "truth", {"sigma": sigma})
            if not any(element.HasField("table") for element in drawn):
                record.faults.append("the scatter did not finish")
        elif job != "training":
            drawn = await view(socket, record, job, {"sigma": 0.05 + len(runs) / 1000})
            if any(element.button.label == "Compute it" for element in drawn):
                record.faults.append(f"{job} did not start")
        else:
            query = {"tab": "train", "train_seed": len(runs)}
            form = await view(socket, record, "models", query)
            button = next(e.button.id for e in form if e.button.label.startswith("Train"))
            done = await view(socket, record, "models", query, press=button)
            if not any(element.markdown.body.startswith("Trained") for element in done):
                record.faults.append("training did not finish")
        runs.append(time.monotonic() - start)
        await asyncio.sleep(THINKING[1])


async def hold_class(server: Server, record: Record, jobs: list[str]) -> None:
    until = time.monotonic() + SECONDS
    process = psutil.Process(server.pid)

    async def visit(number: int) -> None:
        address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
        async with connect(address, max_size=None, proxy=None, ping_interval=None) as socket:
            if number < len(jobs):
                await heavy(socket, record, jobs[number], number, until)
            else:
                await student(server, socket, record, number, until)

    async def weigh() -> None:
        while time.monotonic() < until:
            await asyncio.sleep(WEIGHING_SECONDS)
            family = [process, *process.children(recursive=True)]
            record.processes.append(len(family))
            record.megabytes.append(sum(one.memory_info().rss for one in family) / 2**20)

    await asyncio.wait_for(asyncio.gather(weigh(), *map(visit, range(VISITORS))), 5 * SECONDS)


def check_estimates(record: Record) -> None:
    """Each visitor must have seen the estimate for their own settings."""
    for model, sigma, seed, bins, shown in record.estimates:
        own = mk.estimate(mk.load_model(model).with_noise(sigma, seed), bins).value
        decimals = len(shown) - len("0.")
        if shown != numerals.probability(own, decimals):
            record.faults.append(f"visitor {seed} saw {shown}, not {own}")


def report(record: Record) -> None:
    median, slow = np.percentile(record.waits, [50, 95])
    print(f"{len(record.waits)} page views")
    print(f"median wait {median:.2f} s, 95th percentile {slow:.2f} s")
    print(f"{sum(record.previews)} of {len(record.previews)} previews answered")
    for job, runs in record.heavy.items():
        print(f"{job}: {len(runs)} runs, median {np.median(runs):.0f} s")
    print(f"at most {max(record.megabytes):.0f} MB, in {max(record.processes)} processes")
    print(f"{len(record.estimates)} estimates checked, {len(record.faults)} faults")
    for fault in record.faults[:5]:
        print(fault)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sweeping", type=int, default=SWEEPING, help="visitors who sweep")
    args = parser.parse_args()
    jobs = args.jobs + ["scatter"] * args.sweeping
    record = Record()
    with tempfile.TemporaryFile() as log:
        with serve(log=log) as server:
            asyncio.run(hold_class(server, record, jobs))
        log.seek(0)
        if b"Traceback" in log.read():
            record.faults.append("a traceback in the log")
    check_estimates(record)
    report(record)
    return 1 if record.faults else 0


if __name__ == "__main__":
    sys.exit(main())
