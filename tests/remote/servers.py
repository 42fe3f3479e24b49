"""The servers of the tests and the benchmark, all on loopback: a web server that answers as it is
told, and SeaweedFS for S3."""

import contextlib
import email.utils
import http.client
import json
import re
import socket
import ssl
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

WEED = Path(__file__).resolve().parents[2] / "build/seaweedfs/bin/weed"
KEY_ID, SECRET_KEY = "MADEUPKEYID", "made-up/secret+key"


@dataclass
class Request:
    method: str
    target: str  # As it was sent, with the query.
    headers: dict[str, str]  # The names are in lower case.
    body: bytes

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.target).path)


@dataclass
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    # All but "whole" come after half of the body. "unmarked" has no Content-Length to show that.
    ending: Literal["whole", "short", "unmarked", "reset", "stall"] = "whole"


Answer = Callable[[Request], Reply]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def serve(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError
        self.send(self.server.reply_to(Request(self.command, self.path, headers, body)))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def send(self, reply: Reply) -> None:
        self.send_response_only(reply.status)
        length = {} if reply.ending == "unmarked" else {"content-length": str(len(reply.body))}
        for name, value in ({"date": self.date_time_string()} | length | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = reply.ending != "whole"
        self.wfile.write(reply.body[: len(reply.body) // (2 if self.close_connection else 1)])
        if reply.ending == "stall":
            self.connection.recv(1)
        if reply.ending == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # A client may hang up at any time.
            super().handle()


class Server(ThreadingHTTPServer):
    """Serves from its making to the end of its `with`."""

    request_queue_size = 1024

    def __init__(
        self,
        answer: Answer,
        delay: float = 0,
        tls: ssl.SSLContext | None = None,
        port: int = 0,
        address: str = "127.0.0.1",
    ) -> None:
        super().__init__((address, port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://{address}:{self.server_port}"
        self.answer = answer
        self.delay = delay
        self.requests: list[Request] = []
        self.bytes_sent = self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def reply_to(self, request: Request) -> Reply:
        with self.lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        time.sleep(self.delay)
        reply = self.answer(request)
        with self.lock:
            self.in_flight -= 1
            self.bytes_sent += len(reply.body)
        return reply


def file_reply(path: Path, request: Request) -> Reply:
    if not path.is_file():
        return Reply(404)
    status = path.stat()
    headers = {
        "etag": f'"{status.st_mtime_ns:x}-{status.st_size:x}"',
        "last-modified": email.utils.formatdate(status.st_mtime, usegmt=True),
    }
    wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))
    if not wanted:
        return Reply(200, headers, path.read_bytes())
    first = int(wanted[1])
    last = min(int(wanted[2] or status.st_size), status.st_size - 1)
    if first > last:
        return Reply(416)
    headers["content-range"] = f"bytes {first}-{last}/{status.st_size}"
    with path.open("rb") as file:
        file.seek(first)
        return Reply(206, headers, file.read(last + 1 - first))


def files_in(folder: Path) -> Answer:
    """As a plain web server, which lists nothing."""
    return lambda request: file_reply(folder / request.path.lstrip("/"), request)


def relayed_to(url: str) -> Answer:
    def answer(request: Request) -> Reply:
        with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc)) as link:
            link.request(request.method, request.target, request.body, request.headers)
            response = link.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            headers.pop("transfer-encoding", None)
            return Reply(response.status, headers, response.read())

    return answer


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def seaweedfs(folder: Path) -> Iterator[str]:
    """Gives its URL. Anyone may read the bucket "public"."""
    keys = [{"accessKey": KEY_ID, "secretKey": SECRET_KEY}]
    identities = [
        {"name": "owner", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": ["Read:public", "List:public"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    parts = ("s3", "master", "volume", "filer")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -volume.max=100"
    flags += " -master.volumeSizeLimitMB=1024 -s3 -s3.port.iceberg=0 -s3.config=s3.json"
    command = [str(WEED), "server", *flags.split(), *(f"-{n}={p}" for n, p in ports.items())]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while not is_listening(ports["s3.port"]):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"SeaweedFS has not started: see {log.name}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{ports['s3.port']}"
        finally:
            server.kill()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
