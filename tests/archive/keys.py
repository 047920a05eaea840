"""Self-signed keys for signatures and for TLS on loopback."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

PASSWORD = "open sesame"


def make_key(stem, *, days_left=30):
    """Write `stem`.p12, the certificate as `stem`.crt, and the bare key as `stem`.key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, stem.name)])
    now = datetime.now(UTC)
    validity = (now - timedelta(days=60), now + timedelta(days=days_left))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *validity)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    locked = serialization.BestAvailableEncryption(PASSWORD.encode())
    pem, bare = serialization.Encoding.PEM, (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    stem.with_suffix(".p12").write_bytes(
        pkcs12.serialize_key_and_certificates(b"k", key, certificate, None, locked)
    )
    stem.with_suffix(".crt").write_bytes(certificate.public_bytes(pem))
    stem.with_suffix(".key").write_bytes(key.private_bytes(pem, *bare))
    return stem.with_suffix(".p12"), stem.with_suffix(".crt")
