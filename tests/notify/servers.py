"""A real HTTP server and a real SMTP server on loopback, which record what they are sent."""

import email
import email.policy
import json
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

TOKEN = "T0K3N-in-the-address"
PASSWORD = "pa55-of-the-mailbox"
# In place of a status: take the request and never answer.
SILENCE = 0


def tls_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers["Content-Type"]))
        self.server.posts.append(json.loads(body))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == SILENCE:
            self.server.closing.wait()
            return
        # As many servers do, the answer quotes the secret address.
        self.send_response(status, f"About {self.path}")
        self.send_header("Location", self.path)
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def http_server(certificate=None):
    """It answers with its `statuses` in turn, and then with 200."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hook) as server:
        if certificate:
            server.socket = tls_context(certificate).wrap_socket(server.socket, server_side=True)
        server.requests, server.posts, server.statuses, server.closing = [], [], [], threading.Event()
        server.retry_after = None
        server.address = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}/{TOKEN}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


class Mailbox:
    """It answers a message with its `replies` in turn, and then takes it. For None, it hangs up."""

    def __init__(self):
        self.messages, self.recipients, self.replies, self.logins = [], [], [], []
        self.unknown = "nobody@"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith(self.unknown):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.replies and self.replies[0] is None:
            self.replies.pop(0)
            server.transport.close()
            return "421 Unheard"
        if self.replies:
            return self.replies.pop(0)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients.append(envelope.rcpt_tos)
        return "250 OK"

    def authenticate(self, server, session, envelope, mechanism, login):
        given = login.password.decode()
        self.logins.append((login.login.decode(), given))
        if given == PASSWORD:
            return AuthResult(success=True)
        return AuthResult(success=False, handled=False, message=f"535 {given} is wrong")


@contextmanager
def own_port(*, listening=False):
    """A port of our own that refuses connections or, if `listening`, takes them and says nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        yield held.getsockname()[1]


@contextmanager
def smtp_server(security="none", certificate=None, **limits):
    mailbox = Mailbox()
    with own_port() as port:
        mailbox.settings = {"to": "risk@example.com", "sender": "audit@example.com", "host": "127.0.0.1"}
        mailbox.settings |= {"port": port, "security": security}
    options = {"authenticator": mailbox.authenticate, "auth_require_tls": False, "server_hostname": "test"}
    if certificate:
        options["ssl_context" if security == "tls" else "tls_context"] = tls_context(certificate)
    controller = Controller(mailbox, hostname="127.0.0.1", port=port, **options, **limits)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
