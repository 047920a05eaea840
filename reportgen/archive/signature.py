"""PAdES signatures on a report's PDFs. The stated reason ties each to the review and to the whole run."""

import io
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, plain_file_sha256
from reportgen.errors import ReportgenError
from reportgen.extras import import_extra

PASSWORD_VARIABLE = "REPORTGEN_KEY_PASSWORD"


def statement(approval: Approval) -> str:
    """What the signer declares. Stored signatures are checked against it, so its wording is fixed."""
    unsigned = (layout.REVIEW, layout.REVIEWED_HTML, layout.REVIEWED_DOCX)
    covered = [name for name in unsigned if name in approval.files]
    return (
        f"Run {approval.run_id} (manifest SHA-256 {approval.manifest_sha256}) {approval.outcome} "
        f"by {approval.name} as {approval.role} at {approval.created:%Y-%m-%dT%H:%M:%SZ}"
        + "".join(f", with {name} (SHA-256 {approval.files[name]})" for name in covered)
        + f". {approval.comment or ''}"
    ).strip()


def _import_pyhanko(purpose: str) -> None:
    import_extra("pyhanko", "sign", purpose)
    # It logs a traceback for each fault that it also raises or returns, and we word those ourselves.
    for name in ("pyhanko", "pyhanko_certvalidator"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def sign(original: Path | None, folder: Path, approval: Approval, signer: Any) -> str:
    """Sign the reviewed PDF in `folder`, write report-signed.pdf there, and return the certificate's SHA-256.

    report-signed.pdf is a signed copy of the run's `original` PDF or, without that, of the reviewed one.
    """
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign import fields, signers

    reviewed = folder / layout.REVIEWED_PDF
    sources = {layout.SIGNED_PDF: original, layout.REVIEWED_PDF: reviewed}
    contents = {name: path.read_bytes() for name, path in sources.items() if path and path.is_file()}
    if not contents:
        remedy = "run it again" if original else "install Pango, which draws PDFs"
        raise ReportgenError(
            f"This run has no {(original or reviewed).name} to sign. Leave --key out, or {remedy}."
        )
    details = signers.PdfSignatureMetadata(
        field_name="Approval",
        name=approval.name,
        reason=statement(approval),
        subfilter=fields.SigSeedSubFilter.PADES,
    )
    for name, content in contents.items():
        with (folder / name).open("w+b") as signed:
            writer = IncrementalPdfFileWriter(io.BytesIO(content))
            signers.sign_pdf(writer, details, signer=signer, output=signed)
    if original is None:
        shutil.copyfile(reviewed, folder / layout.SIGNED_PDF)
    return str(signer.signing_cert.sha256.hex())


def open_key(key: Path, now: datetime) -> Any:
    """The signer that a PKCS#12 file holds, if its certificate is valid `now`."""
    _import_pyhanko("Signing a report")
    from pyhanko.sign import signers

    if not key.is_file():
        raise ReportgenError(f"The key {key} does not exist. Give --key a PKCS#12 file (.p12 or .pfx).")
    password = os.fsencode(os.environ.get(PASSWORD_VARIABLE, "")) or None
    try:
        signer = signers.SimpleSigner.load_pkcs12(key, passphrase=password)
    except (ValueError, TypeError, AttributeError):
        signer = None
    if signer is None:
        raise ReportgenError(
            f"{key} cannot be opened. It must be a PKCS#12 file with a private key and its certificate, "
            f"and its password must be in the environment variable {PASSWORD_VARIABLE}."
        )
    validity = signer.signing_cert
    if not validity.not_valid_before <= now <= validity.not_valid_after:
        raise ReportgenError(
            f"The certificate in {key} is valid only from {validity.not_valid_before:%Y-%m-%d} to "
            f"{validity.not_valid_after:%Y-%m-%d}. Use a current one."
        )
    return signer


def read_certificates(paths: Sequence[Path]) -> list[Any]:
    if not paths:
        return []
    _import_pyhanko("Checking a signature")
    from pyhanko.keys import load_certs_from_pemder

    try:
        certificates = list(load_certs_from_pemder(paths))
        if all(certificate.subject.native for certificate in certificates):
            return certificates
    except (OSError, ValueError, TypeError):
        pass
    raise ReportgenError("A file given to --trust cannot be read. Name a certificate in PEM or DER form.")


def faults(signed: Path, original: Path, approval: Approval, trusted: list[Any]) -> Iterator[str]:
    """What is wrong with a signed copy, as phrases. With no `trusted` certificate, any signer will do."""
    _import_pyhanko("Checking a signature")
    try:
        status, reason = _validate(signed, approval, trusted)
    except Exception:  # A malformed PDF or signature surfaces as nearly any kind of error.
        yield "has no readable signature"
        return
    if not (status.intact and status.valid and status.coverage.name == "ENTIRE_FILE"):
        yield "was changed after it was signed"
    # Signing only appends to a PDF.
    is_reviewed = plain_file_sha256(signed) == plain_file_sha256(signed.with_name(layout.REVIEWED_PDF))
    is_copy = not is_reviewed and original.is_file()
    if is_copy and not signed.read_bytes().startswith(original.read_bytes()):
        yield f"is not a copy of the run's {original.name}"
    if reason != statement(approval) or status.signing_cert.sha256.hex() != approval.certificate_sha256:
        yield "was signed for another approval"
    if trusted and not status.trusted:
        yield "was not signed under a trusted certificate"


def _validate(signed: Path, approval: Approval, trusted: list[Any]) -> tuple[Any, str]:
    from pyhanko.pdf_utils.reader import PdfFileReader
    from pyhanko.sign.validation import validate_pdf_signature
    from pyhanko.sign.validation.settings import KeyUsageConstraints
    from pyhanko_certvalidator import ValidationContext

    with signed.open("rb") as file:
        (embedded,) = PdfFileReader(file).embedded_signatures
        status = validate_pdf_signature(
            embedded,
            # A certificate that has expired since was good on the day.
            ValidationContext(trust_roots=trusted, moment=approval.created, allow_fetching=False),
            key_usage_settings=KeyUsageConstraints(key_usage=set()),
            skip_diff=True,
        )
        return status, str(embedded.sig_object["/Reason"])
