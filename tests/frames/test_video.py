from fractions import Fraction

import av
import numpy as np
import pytest
from factories import encode_image
from PIL import Image
from video_factories import write_video

from irinspect import InputError
from irinspect.frames.video import VideoTrack, count_video_tracks, read_video_frames
from irinspect.frames.video_formats import is_image_sequence

NOISE_IMAGES = list(np.random.default_rng(0).integers(0, 255, (60, 48, 64, 3), np.uint8))


def read_times(path, track_index=0):
    """Return the frame times, and the cause of the error that follows them or ""."""
    times_s = []
    try:
        for time_s, _ in read_video_frames(path, track_index):
            times_s.append(time_s)
    except InputError as error:
        return times_s, error.cause
    return times_s, ""


def add_audio(source_path, path, duration_s):
    with av.open(source_path) as source, av.open(path, "w") as container:
        video = container.add_stream_from_template(source.streams.video[0])
        audio = container.add_stream("aac", 8000, layout="mono")
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * duration_s), np.float32), "fltp", "mono")
        samples.sample_rate, samples.pts = 8000, 0
        container.mux([*audio.encode(samples), *audio.encode(None)])
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                container.mux(packet)
    return path


@pytest.mark.parametrize(
    ("name", "codec", "start_s"),
    [
        *((f"a.{suffix}", "libx264", start_s) for suffix in ("mp4", "mkv", "flv") for start_s in (0, 600)),
        ("a.webm", "libvpx", 600),
        ("a.avi", "mpeg4", 0),
        ("a.wmv", "wmv2", 0),
        ("a:b.gif", "gif", 0),
    ],
)
def test_complete_video_is_accepted_and_truncated_one_is_reported(tmp_path, name, codec, start_s):
    times_s = np.arange(60) / 10
    options = {"movflags": "faststart"} if name.endswith("mp4") else {}
    path = write_video(tmp_path / name, NOISE_IMAGES, codec, times_s=start_s + times_s, **options)
    assert read_times(path) == (pytest.approx(times_s), "")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    read_times_s, cause = read_times(path)
    assert 15 < len(read_times_s) < 40 and "cut short after" in cause


@pytest.mark.parametrize("suffix", ["mkv", "flv", "ts"])
def test_audio_neither_hides_nor_imitates_truncation(tmp_path, suffix):
    path = add_audio(write_video(tmp_path / "video.mp4", NOISE_IMAGES), tmp_path / f"a.{suffix}", duration_s=9)
    assert read_times(path) == (pytest.approx(np.arange(60) / 10), "")
    if suffix != "ts":  # a transport stream declares no duration
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        assert "cut short after" in read_times(path)[1]


@pytest.mark.parametrize("packet_indices", [[0], [15], [15, 16, 45]])
def test_frames_after_a_corrupt_packet_are_read(tmp_path, packet_indices):
    def configure_stream(stream):
        stream.codec_context.gop_size, stream.codec_context.max_b_frames = 1, 0

    path = write_video(tmp_path / "a.mp4", NOISE_IMAGES, configure_stream=configure_stream)
    content = bytearray(path.read_bytes())
    with av.open(path) as container:
        offsets = [packet.pos for packet in container.demux()]
    for index in packet_indices:
        content[offsets[index] : offsets[index] + 8] = b"\xff" * 8
    path.write_bytes(content)
    times_s, cause = read_times(path)
    assert times_s == pytest.approx(np.delete(np.arange(60), packet_indices) / 10)
    assert f"is corrupt from {packet_indices[0] / 10} to" in cause and f"{(packet_indices[-1] + 1) / 10} s;" in cause


@pytest.mark.parametrize("suffix", ["mkv", "ts", "avi"])
def test_overwritten_block_is_reported(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", NOISE_IMAGES, "mpeg4")
    content = bytearray(path.read_bytes())
    start, length = len(content) // 2, len(content) // 20
    content[start : start + length] = bytes(length)
    path.write_bytes(content)
    times_s, cause = read_times(path)
    assert len(times_s) > 40 and "is corrupt from" in cause


def test_pause_is_noted(tmp_path):
    track = VideoTrack(write_video(tmp_path / "a.mkv", NOISE_IMAGES[:6], times_s=[0, 0.1, 0.2, 30, 30.1, 30.2]))
    assert len(list(track)) == 6 and track.notes == ["has no frames from 0.3 to 30.0 s."]


@pytest.mark.parametrize(("name", "codec", "fps"), [("a.h264", "libx264", 10), ("a.hevc", "libx265", 6)])
def test_raw_stream_has_its_encoded_frame_rate(tmp_path, name, codec, fps):
    path = write_video(tmp_path / name, NOISE_IMAGES[:12], codec, fps)
    assert read_times(path) == (pytest.approx(np.arange(12) / fps), "")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.h264"])
@pytest.mark.parametrize(("ratio", "shape"), [(Fraction(2), (48, 128, 3)), (Fraction(1, 2), (96, 64, 3))])
def test_pixels_are_made_square(tmp_path, name, ratio, shape):
    def configure_stream(stream):
        stream.codec_context.sample_aspect_ratio = ratio

    path = write_video(tmp_path / name, NOISE_IMAGES[:3], configure_stream=configure_stream)
    assert [frame.pixels.shape for _, frame in read_video_frames(path)] == [shape] * 3


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_display_matrix_is_applied(tmp_path, quarter_turns, is_mirrored):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :32] = 255
    path = write_video(
        tmp_path / "a.mp4",
        [image] * 2,
        configure_stream=lambda stream: stream.set_display_rotation(90 * quarter_turns, hflip=is_mirrored),
    )
    expected = np.rot90(image, quarter_turns)[:, :: -1 if is_mirrored else 1]
    assert [np.array_equal(frame.pixels > 127, expected > 127) for _, frame in read_video_frames(path)] == [True] * 2


@pytest.mark.parametrize("name", ["a.mjpeg", "a.jpg", "a"])
@pytest.mark.parametrize("separator", [b"", b"\0" * 7, b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"])
def test_mjpeg_stream_is_a_video(tmp_path, name, separator):
    (path := tmp_path / name).write_bytes(separator.join(map(encode_image, NOISE_IMAGES[:3])))
    assert is_image_sequence(path) and read_times(path) == (pytest.approx([0, 0.04, 0.08]), "")


@pytest.mark.parametrize("suffix", ["png", "webp", "avif"])
def test_animation_is_a_video_and_a_still_is_not(tmp_path, suffix):
    first, *others = map(Image.fromarray, NOISE_IMAGES[:4])
    first.save(still_path := tmp_path / f"still.{suffix}")
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=others, duration=500)
    assert is_image_sequence(path) and not is_image_sequence(still_path)
    assert count_video_tracks(path) == 1 and read_times(path) == (pytest.approx([0, 0.5, 1, 1.5]), "")


def test_photo_with_appended_images_is_not_a_video(tmp_path):
    (tmp_path / "thumbnail.jpg").write_bytes(encode_image(NOISE_IMAGES[0]) + encode_image(NOISE_IMAGES[0][::2, ::2]))
    first, second = map(Image.fromarray, NOISE_IMAGES[:2])
    first.save(tmp_path / "stereo.jpg", "MPO", save_all=True, append_images=[second])
    assert [is_image_sequence(path) for path in tmp_path.iterdir()] == [False] * 2


def test_each_track_is_read_and_a_cover_image_is_not_a_track(tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        streams = [container.add_stream(codec, 10, width=64, height=48) for codec in ("mpeg4", "mpeg4", "mjpeg")]
        streams[2].codec_context.pix_fmt, streams[2].disposition = "yuvj420p", av.stream.Disposition.attached_pic
        for stream, frame_count in zip(streams, (5, 30, 1), strict=True):
            for image in NOISE_IMAGES[:frame_count]:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            container.mux(stream.encode(None))
    results = [read_times(path, index) for index in range(count_video_tracks(path))]
    assert [(len(times_s), cause) for times_s, cause in results] == [(5, ""), (30, "")]
