"""Opens the port and runs the application."""

import socket
from ipaddress import ip_address

import uvicorn

from kg_loaders.errors import KglinkError
from kglink.linker import Linker
from kglink.server.app import create_app
from kglink.server.settings import Settings


def is_loopback(host: str) -> bool:
    return ip_address(_address(host, 0)[1][0]).is_loopback


def listen(host: str, port: int) -> socket.socket:
    family, address = _address(host, port)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise KglinkError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from error
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server(linker: Linker, settings: Settings) -> uvicorn.Server:
    """It keeps no log of requests, whose addresses may hold texts and the token."""
    app = create_app(linker, settings)
    return uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", ws="none"))


def _address(host: str, port: int) -> tuple[socket.AddressFamily, tuple]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise KglinkError(f"{host!r} is no address of this machine. Try 127.0.0.1.") from error
    family, *_, address = min(found)  # IPv4, if the name has both
    return family, address
