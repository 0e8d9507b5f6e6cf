import os

import pytest
import soundfile

from nets.errors import UserError
from streamer.archive.audio import AudioFile
from streamer.sources.url import public_url
from tests.signals import RATE, noise


def with_sizes(content, size):
    return (
        content[:4]
        + (size + 36).to_bytes(4, "little")
        + content[8:40]
        + size.to_bytes(4, "little")
        + content[44:]
    )


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda content: content[:50_000], "shorter than its header"),
        (lambda content: with_sizes(content, 20_000), "only part"),
        (lambda content: with_sizes(content, 0), "holds no audio"),
    ],
)
def test_a_wav_of_the_wrong_length_never_passes_as_whole(tmp_path, damage, words):
    soundfile.write(path := tmp_path / "a.wav", noise(10), RATE)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=words):
        list(AudioFile(path).blocks(RATE))


def test_a_streamed_wav_with_a_latin_1_name_is_read(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", noise(10), RATE)
    odd = tmp_path / os.fsdecode(b"caf\xe9.wav")
    odd.write_bytes(with_sizes(path.read_bytes(), 0x7FFF_F000))
    assert sum(map(len, AudioFile(odd).blocks(RATE))) == 10 * RATE


@pytest.mark.parametrize(
    "url",
    [
        "http://me:secret@h/x",
        "http://h/secret",
        "http://h?user=a@b&password=secret",
        "http://secret:1/x@h",
    ],
)
def test_a_url_is_logged_without_its_secrets(url):
    assert "secret" not in public_url(url)
