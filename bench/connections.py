"""A client that makes one request on each of many connections, with no session resumed.

Usage: connections.py close|hold COUNT HOST ADDRESS:PORT KEY. Prints how many got 200.
"""

import http.client
import socket
import ssl
import sys
import time


def main() -> None:
    manner, count, host, place, key = sys.argv[1:]
    name, port = place.split(":")
    address = (socket.gethostbyname(name), int(port))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    held, answered = [], 0
    for _ in range(int(count)):
        plain = socket.create_connection(address, timeout=60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client = http.client.HTTPConnection(host)
        client.sock = context.wrap_socket(plain, server_hostname=host)
        client.request("GET", "/v1/small", headers={"Authorization": f"Bearer {key}"})
        response = client.getresponse()
        answered += response.status == 200 and len(response.read()) == 1024
        if manner == "hold":
            held.append(client)
        else:
            client.close()
    if held:
        time.sleep(2)  # For the relay to be measured.
    print(answered)


if __name__ == "__main__":
    main()
