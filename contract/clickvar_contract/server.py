"""The HTTP side of the platform's `invoke` method."""

import json
import os
import socket
import sys
import traceback
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from threading import Thread
from typing import Any, NoReturn

from clickvar_contract.platform import PORT

Reply = tuple[HTTPStatus, dict[str, Any]]


def listen(routes: dict[str, Callable[[], None]], health: dict[str, Any] | None = None) -> NoReturn:
    """Answer `GET /health` with `health`, and each `POST` by calling its path's function.

    These run on the calling thread, one call at a time, since torch and CUDA keep state for
    each thread.
    """
    calls: SimpleQueue[tuple[str, SimpleQueue[Reply]]] = SimpleQueue()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1  # one packet a reply: a second would wait 40 ms for a delayed ACK

        def do_GET(self) -> None:
            found = self.path == "/health"
            self._send(HTTPStatus.OK if found else HTTPStatus.NOT_FOUND, health or {})

        def do_POST(self) -> None:
            if self.path not in routes:
                return self._send(HTTPStatus.NOT_FOUND, {})
            reply: SimpleQueue[Reply] = SimpleQueue()
            calls.put((self.path, reply))
            return self._send(*reply.get())

        def _send(self, status: HTTPStatus, body: dict[str, Any]) -> None:
            content = json.dumps(body).encode()
            self.send_response_only(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    inherited = os.environ.get("CLICKVAR_SOCKET")
    server = ThreadingHTTPServer(("", PORT), Handler, bind_and_activate=not inherited)
    if inherited:  # the local runtime hands over a loopback socket
        server.socket.close()
        server.socket = socket.socket(fileno=int(inherited))
    Thread(target=server.serve_forever, daemon=True).start()
    while True:
        path, reply = calls.get()
        try:
            routes[path]()
        except Exception as error:
            traceback.print_exc()
            sys.stderr.flush()
            cause = f"{type(error).__name__}: {error}"
            reply.put((HTTPStatus.INTERNAL_SERVER_ERROR, {"error": cause}))
        else:
            reply.put((HTTPStatus.CREATED, {}))
