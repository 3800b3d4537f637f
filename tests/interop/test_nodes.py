"""kubectl's streams, through the server to a kubelet that is built on upstream's streaming server."""

import os
import socket
import subprocess
import termios

from cluster import free_port
from harness.api import Api
from peers import eventually, listens, program, running
from support import ServerTest


class OverWebSocket(ServerTest):
    """kubectl would fall back to SPDY if the WebSocket failed, so `test_protocol` checks that it does not."""

    protocol = "websocket"

    def setUp(self) -> None:
        super().setUp()
        for variable in ("KUBECTL_REMOTE_COMMAND_WEBSOCKETS", "KUBECTL_PORT_FORWARD_WEBSOCKETS"):
            self.env[variable] = str(self.protocol == "websocket").lower()
        port, api = free_port(), Api(self.cluster)
        self.enterContext(running(program(), "kubelet", port, self.cluster.dir))
        addresses, endpoints = [{"type": "InternalIP", "address": "127.0.0.1"}], {"kubeletEndpoint": {"Port": port}}
        api.must("POST", "/api/v1/nodes",
                 {"metadata": {"name": "a"}, "status": {"addresses": addresses, "daemonEndpoints": endpoints}})
        api.must("POST", "/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "default"}})
        spec = {"nodeName": "a", "containers": [{"name": "main", "image": "a", "stdin": True}]}
        pod = api.must("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": "web"}, "spec": spec})
        api.must("PUT", "/api/v1/namespaces/default/pods/web/status", {**pod, "status": {"phase": "Running"}})
        eventually(lambda: listens(port))

    def test_protocol(self) -> None:
        log = self.kubectl("-v6 exec web -- x", code=7)
        self.assertEqual('verb="POST"' in log, self.protocol == "spdy", log)

    def test_logs_follow(self) -> None:
        self.assertEqual(self.kubectl("logs web"), "started\n")
        with running("kubectl", "logs", "-f", "web", env=self.env, stdout=subprocess.PIPE) as follower:
            assert follower.stdout
            self.assertEqual(follower.stdout.readline(), "started\n")
            self.kubectl("exec web -- log later")
            self.assertEqual(follower.stdout.readline(), "later\n")
            self.kubectl("exec web -- log stop")
            self.assertEqual(follower.wait(60), 0)

    def test_exec_and_attach(self) -> None:
        text = "".join(f"{number}\n" for number in range(500_000))
        self.assertTrue(self.kubectl("exec -i web -- cat", stdin=text) == text)
        self.assertEqual(self.kubectl("attach -iq web", stdin="hello\n"), "hello\n")
        failure = self.kubectl("exec web -- x", code=7)
        self.assertEqual(failure, "no such command\ncommand terminated with exit code 7\n")

    def test_terminal(self) -> None:
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, 99))
        command = ["kubectl", "exec", "-it", "web", "--", "size"]
        subprocess.run(command, env=self.env, stdin=theirs, stdout=theirs, timeout=60, check=True)
        self.assertIn(b"99x24", os.read(ours, 100))
        os.close(ours)
        os.close(theirs)

    def test_port_forward(self) -> None:
        port = free_port()
        command = ["kubectl", "-v6", "port-forward", "--address=127.0.0.1", "web", f"{port}:80"]
        with running(*command, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as forwarder:
            assert forwarder.stdout and forwarder.stderr
            self.assertIn("Forwarding from", forwarder.stdout.readline())
            with socket.create_connection(("127.0.0.1", port), 60) as connection, connection.makefile("rw") as stream:
                self.assertEqual(stream.readline(), "port 80\n")
                print("x" * 100_000, file=stream, flush=True)
                self.assertEqual(len(stream.readline()), 100_001)
            forwarder.kill()
            self.assertEqual('verb="POST"' in forwarder.stderr.read(), self.protocol == "spdy")


class OverSpdy(OverWebSocket):
    protocol = "spdy"
