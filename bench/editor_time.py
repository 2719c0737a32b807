#!/usr/bin/env python3
"""Times the language server's answers in a generated application, each right after an edit of the file."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from generated import write_application
from harness import parser_for, print_header, print_row

Message = dict[str, Any]
#: Each request, and the text that it is asked at the end of.
QUESTIONS = {
    "textDocument/hover": "Middle[i] -= fac",
    "textDocument/definition": "  solve",
    "textDocument/completion": "if sample.",
    "textDocument/signatureHelp": "smooth1(Right, ",
    "textDocument/references": "proc ru",
    "textDocument/documentSymbol": "use",
    "textDocument/inlayHint": "use",
    "workspace/symbol": "use",
    "textDocument/rename": "proc ru",
}


class Client:
    def __init__(self, toyc: str) -> None:
        self.server = subprocess.Popen([toyc, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.count = 0

    def send(self, method: str, params: Message, **fields: int) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def await_message(self, is_wanted: Callable[[Message], bool]) -> Message:
        assert self.server.stdout
        while True:
            size = int(self.server.stdout.readline().split()[1])
            self.server.stdout.readline()
            if is_wanted(message := json.loads(self.server.stdout.read(size))):
                return dict(message)

    def ask(self, method: str, params: Message) -> Message:
        self.count += 1
        self.send(method, params, id=self.count)
        return self.await_message(lambda message: message.get("id") == self.count and "method" not in message)


def place_after(words: str, text: str) -> Message:
    lines = text[:text.index(words) + len(words)].split("\n")
    return {"line": len(lines) - 1, "character": len(lines[-1])}


def measure(client: Client, file: Path, rounds: int) -> dict[str, list[float]]:
    text, document = file.read_text(), {"uri": file.as_uri(), "version": 1}
    times: dict[str, list[float]] = {}

    def edit(ending: str) -> float:
        client.send("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text + ending}]})
        return time.perf_counter()

    def await_error(name: str) -> None:
        client.await_message(lambda message: f"'{name}'" in str(message.get("params")))

    def time_answer(label: str, method: str, start: float, place: str) -> None:
        answer = client.ask(method, {
            "textDocument": document, "position": place_after(place, text), "newName": "renamed",
            "query": "solve", "range": {"start": place_after("", text), "end": place_after(text, text)}})
        times.setdefault(label, []).append(time.perf_counter() - start)
        if not answer.get("result"):
            raise SystemExit(f"no answer to {method}: {answer}")

    client.ask("initialize", {"rootUri": file.parent.as_uri(),
                              "capabilities": {"workspace": {"inlayHint": {"refreshSupport": True}}}})
    client.send("textDocument/didOpen", {"textDocument": document | {"languageId": "toy", "text": text}})
    client.ask("textDocument/hover", {"textDocument": document, "position": place_after("proc ru", text)})
    for turn in range(rounds):
        for number, (method, place) in enumerate(QUESTIONS.items()):
            time_answer(method, method, edit(f"const added{turn} = {number};\n"), place)
        # Every module has a variable of this name, so the rename waits for the analysis.
        time_answer("textDocument/rename, of a name with namesakes", "textDocument/rename", edit(""), "const fac")
        start = edit(f"writeln(unknown{turn});\n")
        await_error(f"unknown{turn}")
        times.setdefault("diagnostics", []).append(time.perf_counter() - start)
    return times


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--lines", type=int, default=5000, help="(default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=7, help="(default: %(default)s)")
    args = parser.parse_args()
    client = Client(args.toyc)
    with client.server, tempfile.TemporaryDirectory() as folder:
        times = measure(client, write_application(args.lines, Path(folder)).with_name("Part1.toy"), args.rounds)
    print_header("answer", "median ms", "worst ms")
    for name, seconds in times.items():
        print_row(name, f"{statistics.median(seconds) * 1e3:.0f}", f"{max(seconds) * 1e3:.0f}")


if __name__ == "__main__":
    main()
