"""A TCP relay on loopback whose connections can be cut."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self._target, self._open = ("127.0.0.1", port), set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.cut_at = None  # the next answer that holds these bytes is lost, with its connection
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        _shut(*self._open)

    def close(self):
        _shut(self._listener, *self._open)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, near):
        with near, contextlib.suppress(OSError), socket.create_connection(self._target) as far:
            self._open.add(near)
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            (asking := threading.Thread(target=self._copy, args=(near, far, False), daemon=True)).start()
            self._copy(far, near, True)
            asking.join()
        self._open.discard(near)

    def _copy(self, source, sink, answers):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                if answers and (mark := self.cut_at) and mark in data:
                    self.cut_at = None
                    break
                sink.sendall(data)
        _shut(source, sink)


def _shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
