"""Many clients at once, for work that h2load cannot make: requests that differ, and watches."""

import asyncio
import json
import resource
from collections.abc import Iterable
from typing import Any

from cluster import ADMIN_TOKEN, Cluster

# A method, a path and a body.
Request = tuple[str, str, Any]

IN_FLIGHT = 32


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, token: str) -> None:
        self.reader, self.writer, self.token = reader, writer, token

    async def begin(self, method: str, path: str, body: Any = None) -> bytes:
        """Returns the head of an answer that is a success."""
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        media_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        self.writer.write(f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}\r\n"
                          f"Content-Type: {media_type}\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data)
        head = await self.reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path}: {head!r} {await self.reader.read(2000)!r}")
        return head

    async def call(self, method: str, path: str, body: Any = None) -> None:
        _, has_length, rest = (await self.begin(method, path, body)).partition(b"Content-Length: ")
        if has_length:
            await self.reader.readexactly(int(rest.split()[0]))
        else:
            await self.reader.readuntil(b"\r\n0\r\n\r\n")


class Crowd:
    def __init__(self, cluster: Cluster) -> None:
        self.port, self.tls = cluster.port, cluster.tls()
        self.open: list[Connection] = []
        self.workers: list[Connection] = []
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    async def connect(self, token: str = ADMIN_TOKEN) -> Connection:
        streams = await asyncio.open_connection("127.0.0.1", self.port, ssl=self.tls, limit=1 << 22)
        self.open.append(Connection(*streams, token))
        return self.open[-1]

    async def send(self, requests: Iterable[Request]) -> None:
        async def work(connection: Connection) -> None:
            for request in remaining:
                await connection.call(*request)

        remaining = iter(requests)
        self.workers = self.workers or [await self.connect() for _ in range(IN_FLIGHT)]
        await asyncio.gather(*map(work, self.workers))

    def close(self) -> None:
        for connection in self.open:
            connection.writer.transport.abort()
