"""A TCP proxy between two loopback ports, for faults that happen on the wire."""

import contextlib
import socket
import threading

from testbed.process import free_port


class Proxy:
    """Forwards `port` to `target_port`.

    While `away` is true it hangs up on everyone. `drop_reply_to(marker)` lets the next request that
    holds these bytes through, and hangs up in place of its reply; `dropped` counts those.
    With `drop_every = n`, that happens to every nth of the HTTP `requests`.

    After `go_silent()` nothing passes, not even a hang-up, until `come_back()`. `forget_open()` does that
    for good to the connections that are open now, as a NAT does. `stall_request(marker)` goes silent in
    the middle of the next request that holds these bytes, and `stall_reply_to(marker)` just after it.

    `rewrites` maps bytes of replies to others of the same length, for servers that announce addresses.
    """

    def __init__(self, target_port, port=None):
        self.rewrites = {}
        self.target_port = target_port
        self.port = port or free_port()
        self.away = False
        self.dropped = 0
        self.drop_every = 0
        self.requests = 0
        self._marker = None
        self._open = set()
        self._doomed = set()
        self.silent = False
        self._forgotten = set()
        self._stall = None
        self._change = threading.Condition()
        self._listener = socket.create_server(("127.0.0.1", self.port), backlog=256)
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        self.go_away()
        self._speak_again(self._forgotten)
        self._hang_up(self._listener)
        self._listener.close()

    def go_away(self):
        self.away = True
        self._hang_up(*self._open)

    def come_back(self):
        self.away = False
        self._speak_again()

    def go_silent(self):
        self._stall, self.silent = None, True

    def forget_open(self):
        self._forgotten |= self._open

    def stall_request(self, marker):
        self._stall = (marker, False)

    def stall_reply_to(self, marker):
        self._stall = (marker, True)

    def _speak_again(self, to=()):
        with self._change:
            self.silent = False
            self._forgotten = self._forgotten.difference(to)
            self._change.notify_all()

    def _wait_while_silent(self, client):
        with self._change:
            self._change.wait_for(lambda: not self.silent and client not in self._forgotten)

    def drop_reply_to(self, marker):
        self._marker = marker

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError):
            self._wait_while_silent(client)
            if self.away:
                return
            with socket.create_connection(("127.0.0.1", self.target_port)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._open.add(client)
                try:
                    self.relay(client, server)
                finally:
                    self._open.discard(client)

    def relay(self, client, server):
        replies = threading.Thread(target=self._relay_replies, args=[client, server], daemon=True)
        replies.start()
        try:
            while request := client.recv(2**18):
                if (marker := self._marker) is not None and marker in request:
                    self._marker = None
                    self._doomed.add(client)
                if b" HTTP/1.1\r\n" in request:
                    self._count_request(client)
                self._wait_while_silent(client)
                if (stall := self._stall) and stall[0] in request:
                    self._stall, self.silent = None, True
                    cut = len(request) if stall[1] else request.index(stall[0])
                    server.sendall(request[:cut])
                    request = request[cut:]
                    self._wait_while_silent(client)
                server.sendall(request)
        finally:
            self._wait_while_silent(client)
            self._hang_up(server)
            replies.join()

    def _count_request(self, client):
        with self._change:
            self.requests += 1
            if (every := self.drop_every) and self.requests % every == 0:
                self._doomed.add(client)

    def _relay_replies(self, client, server):
        with contextlib.suppress(OSError):
            while reply := server.recv(2**18):
                if client in self._doomed:
                    self.dropped += 1
                    break
                for old, new in self.rewrites.items():
                    reply = reply.replace(old, new)
                self._wait_while_silent(client)
                client.sendall(reply)
        self._wait_while_silent(client)
        self._doomed.discard(client)
        self._hang_up(client)

    @staticmethod
    def _hang_up(*ends):
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
