"""A reverse proxy that ends TLS, and serves its target below /gate/."""

import http.server
import ssl
import threading
from contextlib import contextmanager

from bench import mirror_services as services


class Forwarder(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {**self.headers, "X-Forwarded-For": self.server.client, "X-Forwarded-Proto": "https"}
        path = self.path.removeprefix("/gate") if self.path.startswith("/gate/") else "/outside"
        answer = services.ask(self.server.target + path, self.command, body or None, headers)
        self.send_response_only(answer.status, answer.phrase)
        for name, value in answer.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    do_GET = do_PUT = do_POST = do_DELETE = forward


@contextmanager
def tls_proxy(authority, client):
    """Set its `target`. It says that every request comes from `client`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority / "server.pem", authority / "server.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        proxy.url, proxy.client = f"https://127.0.0.1:{proxy.server_port}/gate", client
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
