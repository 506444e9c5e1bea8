"""What the harness starts as a worker: relay.py SOCKET

It hands its pipes to the server, which has the kernel at hand and forks the worker itself. That
joins this process's group, so the harness ends both at once.
"""

import os
import signal
import socket
import sys

if __name__ == "__main__":
    server = socket.socket(fileno=int(sys.argv[1]))
    socket.send_fds(server, [str(os.getpgrp()).encode()], [0, 1, 2])
    os.closerange(0, 3)
    # The server never writes, so this returns when it has ended.
    server.recv(1)
    os.killpg(0, signal.SIGKILL)
