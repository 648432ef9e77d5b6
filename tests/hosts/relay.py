"""An ssh ProxyCommand for a poor link: relay.py PORT ROUND_TRIP_MS [CUT_FILE].

Once CUT_FILE exists the link drops, or goes silent if the file holds `silent`.
"""

import os
import socket
import sys
import time
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

CHUNK_BYTES = 2**20


def forward(receive, send, delay_seconds, cut_file):
    due = SimpleQueue()

    def take():
        while data := receive(CHUNK_BYTES):
            due.put((time.monotonic() + delay_seconds, data))
        due.put((time.monotonic() + delay_seconds, b""))

    Thread(target=take, daemon=True).start()
    while True:
        moment, data = due.get()
        time.sleep(max(moment - time.monotonic(), 0))
        is_cut = cut_file and cut_file.exists()
        if not data or (is_cut and cut_file.read_text() != "silent"):
            os._exit(0)
        if not is_cut:
            send(data)


def main(port, round_trip_ms, cut_file=None):
    server = socket.create_connection(("127.0.0.1", int(port)))
    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    rest = (float(round_trip_ms) / 2000, cut_file and Path(cut_file))

    def to_client(data):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    Thread(target=forward, args=(lambda size: os.read(0, size), server.sendall, *rest), daemon=True).start()
    forward(server.recv, to_client, *rest)


if __name__ == "__main__":
    main(*sys.argv[1:])
