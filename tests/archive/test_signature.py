"""Signed approvals."""

import hashlib
import subprocess

import pytest

from reportgen.archive.verification import verify
from tests.archive.keys import PASSWORD, make_key
from tests.archive.nights import Project, approve, cli, copy, flip, reseal, snapshot
from tests.support import program


@pytest.fixture(scope="module")
def with_pdf(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("pdf")).run("output.formats=[pdf]").folder.parent


@pytest.fixture
def run(with_pdf, tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTGEN_KEY_PASSWORD", PASSWORD)
    return (copy(with_pdf, tmp_path / "reports") / "latest").resolve()


@pytest.fixture
def signed(run, tmp_path):
    files = snapshot(run)
    result = approve(run, "--key", make_key(tmp_path / "reviewer")[0], "--comment", "Très bien (年)")
    assert result.exit_code == 0, result.output
    assert snapshot(run) == files
    return run.parent / "approvals" / f"0001-{run.name}" / "report-signed.pdf"


def faults(run, *trust):
    return [difference.partition(": ")[2] for difference in verify(run, trust).differences]


def test_another_program_accepts_the_signature(signed):
    said = subprocess.run([program("pdfsig"), "-nocert", signed], capture_output=True, text=True).stdout
    assert "Signature is Valid" in said
    assert "Total document signed" in said
    assert "ETSI.CAdES.detached" in said


def test_the_signer_is_checked_only_against_certificates_that_are_named(run, signed, tmp_path):
    assert "whose owner was not checked" in cli("verify", run).output
    assert "which you trust" in cli("verify", run.parent, "--trust", tmp_path / "reviewer.crt").output
    stranger = make_key(tmp_path / "stranger")[1]
    assert faults(run, stranger) == ["report-signed.pdf was not signed under a trusted certificate"]
    assert cli("verify", run, "--trust", run / "summary.md").exit_code == 2


def test_trust_is_not_met_by_an_absent_or_unsigned_approval(run, tmp_path):
    certificate = make_key(tmp_path / "reviewer")[1]
    assert faults(run, certificate) == ["there is no approval, and so no signature to trust"]
    approve(run)
    assert faults(run, certificate) == ["it is not signed"]


def test_trust_is_not_met_by_a_signed_rejection(run, signed, tmp_path):
    trust = ("--trust", tmp_path / "reviewer.crt")
    assert cli("verify", run, *trust).exit_code == 0
    assert approve(run, "--key", tmp_path / "reviewer.p12", "--decision", "reject").exit_code == 0
    for checked in (run, run.parent):
        result = cli("verify", checked, *trust)
        assert (result.exit_code, result.output.splitlines()[-1][:13]) == (1, "NOT APPROVED.")
    assert cli("verify", run).exit_code == 0


def test_new_hashes_do_not_hide_an_edit_of_the_pdf(run, signed):
    flip(signed)
    assert "report-signed.pdf was changed" in faults(run)
    reseal(
        signed.with_name("approval.json"),
        files={signed.name: hashlib.sha256(signed.read_bytes()).hexdigest()},
    )
    assert "report-signed.pdf was changed after it was signed" in faults(run)
    assert "report-signed.pdf is not a copy of the run's report.pdf" in faults(run)


@pytest.mark.parametrize("edit", [{"name": "Another"}, {"comment": None}, {"manifest_sha256": "1" * 64}])
def test_new_hashes_do_not_hide_an_edit_of_the_approval(run, signed, edit):
    reseal(signed.with_name("approval.json"), **edit)
    assert "report-signed.pdf was signed for another approval" in faults(run)


def test_an_unusable_key_approves_nothing(run, project, tmp_path, monkeypatch):
    good, expired = make_key(tmp_path / "good")[0], make_key(tmp_path / "expired", days_left=-1)[0]
    assert "is valid only from" in approve(run, "--key", expired).output
    assert "has no report.pdf to sign" in approve(project.run().folder, "--key", good).output
    assert "cannot be opened" in approve(run, "--key", good.with_suffix(".crt")).output
    monkeypatch.setenv("REPORTGEN_KEY_PASSWORD", "mistaken")
    result = approve(run, "--key", good)
    assert (result.exit_code, result.output.count("\n")) == (2, 1)
    assert "REPORTGEN_KEY_PASSWORD" in result.output
    assert "mistaken" not in result.output
    assert not (run.parent / "approvals").exists()
