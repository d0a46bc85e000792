"""Serves the repositories in a folder over HTTPS on loopback, to whoever has the password.

Usage: git_server.py FOLDER. The folder holds cert.pem and key.pem, and gets a file `port`.
"""

import base64
import http.server
import os
import ssl
import subprocess
import sys
from pathlib import Path

FOLDER = Path(sys.argv[1])
LOGIN = "Basic " + base64.b64encode(b"me:sesame").decode()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != LOGIN:
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return

        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": str(FOLDER),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        backend = ["git", "http-backend"]
        reply = subprocess.check_output(backend, input=body, env=os.environ | variables)
        length = len(reply.partition(b"\r\n\r\n")[2])
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n" % length + reply)

    do_POST = do_GET


server = http.server.HTTPServer(("127.0.0.2", 0), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(FOLDER / "cert.pem", FOLDER / "key.pem")
server.socket = tls.wrap_socket(server.socket, server_side=True)
(FOLDER / "port.new").write_text(str(server.server_port))
(FOLDER / "port.new").rename(FOLDER / "port")
server.serve_forever()
