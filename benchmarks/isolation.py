"""Ray and Vowpal Wabbit's daemon reach beyond this machine, unless they are kept from it."""

import socket


def require_isolation():
    """Stop, unless this is a network namespace with loopback alone, as the Makefile makes."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("This runs only in a network namespace of its own: start it with make.")
