"""A running viewer, and a plain HTTP client for it."""

import http.client
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlencode

from second_brain.settings import Settings
from second_brain.viewer import server
from second_brain.viewer.access import COOKIE, Keys

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d4944415478da63646060f80f00010501023f1e3bb10000000049454e44ae426082"
)


def request(port, method, path, body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, path, body, {k: v for k, v in headers.items() if v})
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


class Viewer:
    def __init__(self, port, keys):
        self.port, self.keys = port, keys
        self.origin, self.cookie = f"http://127.0.0.1:{port}", f"{COOKIE}={keys.cookie}"

    def send(self, method, view, body=None, **headers):
        headers = {
            "Cookie": self.cookie,
            "Origin": self.origin if method == "POST" else "",
        } | headers
        return request(self.port, method, f"{self.keys.folder}/{view}", body, **headers)

    def get(self, view="", status=200, **query):
        response = self.send("GET", f"{view}?{urlencode(query)}")
        assert response.status == status, response.text
        return response.text

    def post(self, view, status=303, **form):
        response = self.send("POST", view, urlencode(form, doseq=True))
        assert response.status == status, response.text
        return response.getheader("location") or response.text


@contextmanager
def viewing(world, folder=None, **environ):
    with server.listen(0) as listener:
        port = listener.getsockname()[1]
        keys = Keys(port)
        running = server.build(Settings(world.environ | environ), keys, folder or world.project)
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        try:
            yield Viewer(port, keys)
        finally:
            running.should_exit = True
            thread.join()
