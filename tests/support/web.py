"""Web servers on loopback."""

import hashlib
import io
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def zipped(members):
    """Members that start with #! are programs."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if content[:2] in ("#!", b"#!") else 0o100644) << 16
            archive.writestr(entry, content)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", headers=None, send=None):
        """`send` cuts the body short, as a lost connection does."""
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body[:send])
        self.close_connection |= send is not None


class Server(ThreadingHTTPServer):
    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), OSError):  # clients that hang up are part of the tests
            super().handle_error(request, client_address)

    @contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()


class _Pages(Handler):
    def do_GET(self):
        site = self.server
        site.seen.append((self.path, dict(self.headers)))
        page = site.pages.get(self.path, site.pages.get(urlsplit(self.path).path))
        if isinstance(page, list):  # one answer per request, and the last one from then on
            page = page.pop(0) if len(page) > 1 else page[0]
        if callable(page):
            page(self)
        elif page is None:
            self.reply(404)
        elif start := int(self.headers.get("Range", "bytes=0-")[6:-1]):
            self.reply(206 if start < len(page) else 416, page[start:])
        else:
            self.reply(200, page)

    do_HEAD = do_GET


class Site(Server):
    def __init__(self, tls=None):
        super().__init__(_Pages, tls)
        self.pages = {}
        self.seen = []

    def mirror(self, url, page):
        self.pages["/" + url.partition("://")[2]] = page
