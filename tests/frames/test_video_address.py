"""The address parser alone: no test here connects to anything."""

import random
import re
from urllib.parse import unquote, urlsplit

import pytest

from irinspect import InputError
from irinspect.frames.video_address import is_camera_address, parse_camera_address, redact_version2_name


@pytest.mark.parametrize(
    ("text", "host", "port", "password", "resource"),
    [
        ("rtsp://admin:x@127.0.0.1/e?user=a@b", "127.0.0.1", None, "x", "/e?user=a@b"),
        ("rtsp://admin:x@cam/e?user=a@10.0.0.9:554/x", "cam", None, "x", "/e?user=a@10.0.0.9:554/x"),
        ("rtsp://admin:x@cam.example/e?u=a@b.example", "cam.example", None, "x", "/e?u=a@b.example"),
        ("rtsp://admin:x@cam:554?user=a@b", "cam", 554, "x", "?user=a@b"),
        ("rtsp://cam/e?t=1:2&user=a@b", "cam", None, None, "/e?t=1:2&user=a@b"),
        ("rtsp://cam:554/user=admin_password=x@1", "cam", 554, None, "/user=admin_password=x@1"),
        ("rtsp://admin:x@10.0.0.5/live@2", "10.0.0.5", None, "x", "/live@2"),
        ("rtsp://relay:554/rtsp://u:p@10.0.0.5/a", "relay", 554, None, "/rtsp://u:p@10.0.0.5/a"),
        ("rtsp://admin:Sw0rd/fi@sh#9@cam:8554/yard?u=a@b", "cam", 8554, "Sw0rd/fi@sh#9", "/yard?u=a@b"),
        ("rtsp://admin:p@ss/word@10.0.0.5/a", "10.0.0.5", None, "p@ss/word", "/a"),
        ("rtsp://admin:123/456@10.0.0.5/a", "10.0.0.5", None, "123/456", "/a"),
        ("rtsp://admin:a?b=c&d@cam/a", "cam", None, "a?b=c&d", "/a"),
        ("rtsp://me@site.example:50%25@cam", "cam", None, "50%", ""),
        (" RTSPS://admin:p@ss@[::1]:322/a\r\n", "::1", 322, "p@ss", "/a"),
    ],
)
def test_credentials_go_to_the_intended_host(text, host, port, password, resource):
    address = parse_camera_address(text)
    url = urlsplit(address.url)
    assert (url.hostname, url.port, url.password and unquote(url.password)) == (host, port, password)
    assert address.resource == resource and address.url.endswith(resource)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rtsp://admin:Sw0rd@ss/word@cam/a", "ambiguous"),
        ("rtsp://admin:Sw0rd@cam.example/a@10.0.0.5", "ambiguous"),
        ("rtsp://admin:Sw0rd@ss/w=rd@10.0.0.5/a", "ambiguous"),
        ("rtsp://admin:123?Sw0rd=x@10.0.0.5/a", "ambiguous"),
        ("rtsp://admin:Sw0rd", "must have the form"),
        ("rtsp://admin:Sw0rd@cam:99999/a", "must have the form"),
        ("rtsp://cam/Sw0rd\r\nHeader: x", "control characters"),
        ("rtsp://admin:Sw0rd" + "@a" * 2000, "limited to"),
        *(
            (f"{prefix}admin:Sw0rd@cam/a", "must start with")
            for prefix in ("rstp://", "http://", "rtsp:/", "rtsp//", "'rtsp://", "")
        ),
        ("10.0.0.5/stream?pw=Sw0rd", "must start with"),
    ],
    ids=lambda value: value[:40],
)
def test_invalid_address_is_refused_without_its_text(text, cause):
    assert is_camera_address(text)
    with pytest.raises(InputError, match=cause) as error:
        parse_camera_address(text)
    assert "Sw0rd" not in str(error.value)


@pytest.mark.parametrize("path", ["site/gate.mp4", r"C:\videos\a@b.mp4", "C:/a.mp4", "12:30.mp4", "rtsp_dump.mkv"])
def test_missing_file_is_not_an_address(path):
    assert not is_camera_address(path)


def test_name_has_only_scheme_host_port_and_digest():
    resources = ("/a?pw=Sw0rd", "/a?loginpas=Sw0rd", "/a?secret=Sw0rd", "/a?password=x&Sw0rd", "/Sw0rd/live", "")
    addresses = [parse_camera_address(f"rtsp://admin:Sw0rd@cam:554{resource}") for resource in resources]
    assert all(re.fullmatch("rtsp://cam:554#[0-9a-f]{6}", address.name) for address in addresses)
    assert len({address.name for address in addresses}) == len(resources)
    assert "Sw0rd" not in repr(addresses)
    assert parse_camera_address("rtsp://cam:554/a?pw=Sw0rd").name == addresses[0].name


def test_random_passwords_never_select_another_host():
    generator, accepted_count = random.Random(0), 0
    for _ in range(3000):
        password = "".join(generator.choices("ab1@/?#&:=!.", k=generator.randint(1, 8)))
        resource = generator.choice(["", "/live", "/e?user=a@b", "/e?user=a@10.9.9.9&x=1"])
        try:
            address = parse_camera_address(f"rtsp://admin:{password}@10.0.0.5:554{resource}")
        except InputError:
            continue
        if re.search(r"/.*\?.*=", password):  # such a password cannot be distinguished from a path and query
            continue
        accepted_count += 1
        assert (address.host, address.credentials, address.resource) == ("10.0.0.5", f"admin:{password}", resource)
    assert accepted_count > 2700


def test_version2_name_becomes_the_current_name():
    expected = parse_camera_address("rtsp://cam:554/a?pw=Sw0rd").name
    assert redact_version2_name("rtsp://cam:554/a?pw=Sw0rd") == redact_version2_name(expected) == expected
    assert redact_version2_name("rtsp://cam:554/a?pw=Sw0rd (2)") == f"{expected} (2)"
    assert "Sw0rd" not in redact_version2_name("rtsp://admin:Sw0rd")
    assert redact_version2_name("site/gate.mp4") == "site/gate.mp4"
