"""Certificates of `rtsps://` cameras: pinning by fingerprint, and the cause of a failed handshake.

FFmpeg verifies the connection that carries the credentials and the video. The handshakes here send neither.
"""

import hashlib
import re
import socket
import ssl
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from irinspect.frames.video_address import CameraAddress
from irinspect.runtime.errors import InputError


def parse_fingerprint(text: str) -> str:
    """Return a SHA-256 fingerprint as 64 lower-case digits. `text` may separate them with colons or spaces.

    Raises:
        InputError: `text` is not such a fingerprint.
    """
    fingerprint = re.sub(r"[:\s]", "", text).lower()
    if not re.fullmatch("[0-9a-f]{64}", fingerprint):
        raise InputError(
            "trusted_certificates (--trust-certificate) takes a SHA-256 fingerprint of 64 hexadecimal digits; "
            "run without it to see the camera's fingerprint."
        )
    return fingerprint


@contextmanager
def open_tls_options(
    address: CameraAddress, trusted_fingerprints: Collection[str], timeout_s: float
) -> Iterator[dict[str, str]]:
    """Yield the FFmpeg options that verify the camera, which are valid until the block ends.

    Args:
        address: The camera.
        trusted_fingerprints: Certificates to accept whatever their issuer and host name. Any other must be valid for
            the host under the system's certificate authorities.
        timeout_s: The timeout of each handshake.

    Raises:
        OSError: The camera is unreachable, or its trusted certificate is outside its validity period.
    """
    if address.scheme != "rtsps":
        yield {}
        return
    certificate = _fetch_certificate(address, timeout_s) if trusted_fingerprints else b""
    if hashlib.sha256(certificate).hexdigest() not in trusted_fingerprints:
        yield {"tls_verify": "1"}
        return
    context = _create_context_without_host_check()
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=certificate)
    with _connect(address, context, timeout_s) as connection:
        subject_name = _get_subject_name(connection.getpeercert() or {})
    with tempfile.TemporaryDirectory() as temporary_directory:
        certificate_path = Path(temporary_directory, "camera.pem")
        certificate_path.write_text(ssl.DER_cert_to_PEM_cert(certificate), encoding="ascii")
        # A camera's certificate seldom names its address, and FFmpeg always compares a name.
        yield {"tls_verify": "1", "ca_file": str(certificate_path), "verifyhost": subject_name or address.host}


def diagnose_tls_failure(address: CameraAddress, trusted_fingerprints: Collection[str], timeout_s: float) -> str | None:
    """Return why the TLS handshake with `address` fails, or None if it does not. FFmpeg reports only EIO."""
    try:
        fingerprint = hashlib.sha256(_fetch_certificate(address, timeout_s)).hexdigest()
        if fingerprint not in trusted_fingerprints:
            _connect(address, ssl.create_default_context(), timeout_s).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"the camera's TLS certificate is not trusted ({error.verify_message.rstrip('.')}); "
            f"if this is your camera's fingerprint, add --trust-certificate {fingerprint}"
        )
    except ssl.SSLError as error:
        return f"the TLS handshake failed ({error.reason}); check the port, or use rtsp://"
    except OSError:
        pass
    return None


def _fetch_certificate(address: CameraAddress, timeout_s: float) -> bytes:
    """Return the camera's certificate in DER form, unverified."""
    context = _create_context_without_host_check()
    context.verify_mode = ssl.CERT_NONE
    with _connect(address, context, timeout_s) as connection:
        return connection.getpeercert(binary_form=True) or b""


def _create_context_without_host_check() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    return context


def _connect(address: CameraAddress, context: ssl.SSLContext, timeout_s: float) -> ssl.SSLSocket:
    with socket.create_connection(address.socket_address, timeout_s) as connection:
        return context.wrap_socket(connection, server_hostname=address.socket_address[0])


def _get_subject_name(certificate: dict[str, Any]) -> str | None:
    names = [*certificate.get("subjectAltName", ()), *(pair for part in certificate["subject"] for pair in part)]
    return next((name for name_type, name in names if name_type in ("DNS", "IP Address", "commonName")), None)
