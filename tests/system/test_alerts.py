import json
import signal
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer
from threading import Thread

import paho.mqtt.client as mqtt

from tests.needs import find_program
from tests.signals import as_int16, scene
from tests.streamer.rig import rows
from tests.system.parts import (
    Station,
    audio_socket,
    eventually,
    free_endpoint,
    free_port,
    send_audio,
)


@contextmanager
def webhook(port):
    titles = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self.send_response(200)
            self.end_headers()

    with TCPServer(("127.0.0.1", port), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield titles
        server.shutdown()


def test_alerts_reach_mosquitto_and_outlive_a_dead_webhook_and_a_crash(lab):
    hook_port, broker_port, endpoint = free_port(), free_port(), free_endpoint()
    broker = lab.spawn(find_program("mosquitto"), "-v", "-p", broker_port)
    eventually(lambda: "running" in broker.stderr + broker.stdout)
    client, payloads = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), []
    client.on_message = lambda _client, _data, message: payloads.append(message.payload.decode())
    client.connect("127.0.0.1", broker_port)
    client.subscribe("whales")
    client.loop_start()

    urls = [f"json://me:hunter2@127.0.0.1:{hook_port}/", f"mqtt://127.0.0.1:{broker_port}/whales"]
    (lab.folder / "s.toml").write_text(
        f'station = "hut"\n[alerts]\nurls = {urls}\ndown_after_s = 1e6'
    )
    station = Station(lab, "--config", lab.folder / "s.toml", "--zmq-listen", endpoint)
    call = as_int16(scene(4, calls_at=[1]))
    send_audio(audio_socket(lab, endpoint, bind=False), call)
    station.heard.wait_for("event/")
    eventually(lambda: payloads and "cannot be reached" in station.process.stderr)
    eventually(lambda: len(rows(station.folder, "SELECT * FROM outbox")) == len(payloads))
    station.process.stop(signal.SIGKILL)
    log, alerts = station.process.stderr, len(payloads)  # two if the event's end gave it a name

    with webhook(hook_port) as titles:
        station.start()
        send_audio(audio_socket(lab, endpoint, bind=False), call, run="again")
        station.heard.wait_for("event/", 2)
        eventually(lambda: not rows(station.folder, "SELECT * FROM outbox"))
        assert station.process.stop() == 0
    client.loop_stop()
    assert len(titles) == len(payloads) == alerts and titles[0] in payloads[0]
    assert titles[0].startswith("hut: ") and titles[0].endswith("call on h")
    stored = b"".join(path.read_bytes() for path in station.folder.glob("station.db*"))
    assert "hunter2" not in log and b"hunter2" not in stored
