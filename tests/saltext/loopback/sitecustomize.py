"""Ends a salt-call under test before it can look up or contact anything but 127.0.0.1."""

import os
import sys


def _stay_on_loopback(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        # Salt would swallow an exception.
        os.write(2, f"{event} to {host!r}, which is not loopback\n".encode())
        os._exit(99)


sys.addaudithook(_stay_on_loopback)
