import subprocess
import sys

SCRIPT = """
import socket, sys

has_ipv6, socket_events = socket.has_ipv6, []
sys.addaudithook(lambda event, _: event == "socket.__new__" and socket_events.append(event))
from irinspect.personnel.tracks import PersonTracker

PersonTracker(3).update(0, [])
import urllib3

assert not socket_events and socket.has_ipv6 == urllib3.util.connection.HAS_IPV6 == has_ipv6
"""


def test_tracker_opens_no_socket_and_restores_the_ipv6_flag():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
