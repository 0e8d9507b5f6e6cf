import subprocess
import tempfile
from pathlib import Path

import pytest
import soundfile

from tests.needs import find_program, lacking
from tests.signals import RATE, scene
from tests.system.parts import eventually


@pytest.fixture
def recording(tmp_path):
    """Twelve seconds with one call."""
    soundfile.write(tmp_path / "one call.wav", scene(12, calls_at=[3]), RATE)
    return tmp_path / "one call.wav"


class VirtualCard:
    """A PulseAudio server of its own, whose sink PortAudio records from as a soundcard."""

    def __init__(self, lab, folder, name):
        self._lab, self._folder = lab, folder / name
        self._folder.mkdir()
        self._server = f"unix:{self._folder}/socket"
        plugin = f'type pulse; server "{self._server}"; device "sea.monitor"'
        self.alsa = f"pcm.{name} {{ {plugin}; hint {{ show on }} }}\n"

    def plug_in(self):
        private = ("HOME", "XDG_RUNTIME_DIR", "PULSE_RUNTIME_PATH", "PULSE_STATE_PATH")
        self.process = self._lab.spawn(
            find_program("pulseaudio"),
            *[
                "-n",
                "--daemonize=no",
                "--exit-idle-time=-1",
                "--use-pid-file=no",
                "--disable-shm=yes",
            ],
            *["--realtime=no", "--high-priority=no", "-L"],
            f"module-native-protocol-unix socket={self._folder}/socket auth-anonymous=1",
            "-L",
            "module-null-sink sink_name=sea rate=48000 channels=1 format=s16le norewinds=1",
            env=dict.fromkeys(private, str(self._folder))
            | {"DBUS_SESSION_BUS_ADDRESS": "disabled:"},
        )
        probe = [find_program("pactl"), "-s", self._server, "info"]
        eventually(lambda: subprocess.run(probe, capture_output=True).returncode == 0)

    def play(self, audio):
        soundfile.write(self._folder / "playing.wav", audio, 48_000, "PCM_16")
        command = [find_program("paplay"), "-s", self._server, "-d", "sea"]
        return self._lab.spawn(*command, self._folder / "playing.wav")


@pytest.fixture
def cards(lab, monkeypatch):
    """hydrophone0 and hydrophone1, not yet plugged in."""
    system = Path("/usr/share/alsa/alsa.conf")
    if not system.exists():
        lacking("install libportaudio2 and libasound2-plugins")
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        folder = Path(name)
        pair = [VirtualCard(lab, folder, f"hydrophone{number}") for number in range(2)]
        (folder / "asound.conf").write_text("".join(card.alsa for card in pair))
        monkeypatch.setenv("ALSA_CONFIG_PATH", f"{system}:{folder}/asound.conf")
        monkeypatch.setenv("PULSE_COOKIE", f"{folder}/cookie")
        monkeypatch.setenv("PULSE_SERVER", f"unix:{folder}/none")
        yield pair
        lab.close()
