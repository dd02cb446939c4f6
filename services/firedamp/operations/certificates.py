"""A private certificate authority, and the broker's certificate that it signs."""

import ipaddress
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from firedamp.domain.errors import FiredampError

# A device whose clock is not yet set must still connect, and an expiry that nobody expected
# would silence every sensor at once.
_VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
_LIFETIME = timedelta(days=30 * 365)
_HOST = re.compile(r"[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?")


class Identity(NamedTuple):
    """Both in PEM."""

    certificate: bytes
    key: bytes


def new_authority() -> Identity:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name("Firedamp authority")
    usage = x509.KeyUsage(
        key_cert_sign=True,
        crl_sign=True,
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        _builder(name, name, key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
    )
    return _identity(builder.sign(key, hashes.SHA256()), key)


def new_server(authority: Identity, host: str) -> Identity:
    """A certificate for a host name or an IPv4 address."""
    signer = serialization.load_pem_private_key(authority.key, password=None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    issuer = x509.load_pem_x509_certificate(authority.certificate).subject
    key = ec.generate_private_key(ec.SECP256R1())
    extensions = [
        x509.SubjectAlternativeName(_alternative_names(host)),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    ]
    builder = _builder(_name("Firedamp broker"), issuer, key)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return _identity(builder.sign(signer, hashes.SHA256()), key)


def _alternative_names(host: str) -> list[x509.GeneralName]:
    if not _HOST.fullmatch(host):
        raise FiredampError(f"the TLS host must be a bare name or IPv4 address, not {host!r}")
    try:
        # An address is listed as a name too, since older Mbed TLS matches nothing but names.
        return [x509.IPAddress(ipaddress.IPv4Address(host)), x509.DNSName(host)]
    except ValueError:
        return [x509.DNSName(host)]


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    return x509.CertificateBuilder(
        issuer_name=issuer,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=_VALID_FROM,
        not_valid_after=datetime.now(UTC) + _LIFETIME,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _identity(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> Identity:
    pem = serialization.Encoding.PEM
    return Identity(
        certificate.public_bytes(pem),
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    )
