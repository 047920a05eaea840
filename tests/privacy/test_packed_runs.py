"""`pack` and `verify` when the disk is full, or the archive is much larger than it looks."""

import errno
import json
import signal
import zipfile

import pytest

from reportgen.archive.seals import BLANK, seal
from reportgen.errors import Interrupted
from tests.archive.nights import cli


@pytest.fixture
def packed(project, tmp_path):
    assert cli("pack", project.run().folder, "--out", tmp_path / "run.zip").exit_code == 0
    return tmp_path / "run.zip"


@pytest.fixture
def opened(monkeypatch):
    """The names of the members that are read from now on."""
    names, real = [], zipfile.ZipFile.open

    def spy(self, name, mode="r", *more, **options):
        names.extend([getattr(name, "filename", name).rpartition("/")[2]] * (mode == "r"))
        return real(self, name, mode, *more, **options)

    monkeypatch.setattr(zipfile.ZipFile, "open", spy)
    return names


def full_disk(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("sizes", [True, False], ids=["with sizes", "as earlier releases packed it"])
@pytest.mark.parametrize(
    ("name", "fate"), [("huge.bin", "added"), ("{run}/huge.bin", "added"), ("{run}/results.json", "changed")]
)
def test_an_unlisted_or_grown_member_is_refused_unread(project, packed, opened, name, fate, sizes):
    name = name.format(run=project.runs()[0].name)
    with zipfile.ZipFile(packed) as archive:
        members = {member: archive.read(member) for member in archive.namelist()} | {name: bytes(5_000_000)}
    if not sizes:
        package = {key: of for key, of in json.loads(members["package.json"]).items() if key != "sizes"}
        members["package.json"] = seal(json.dumps(package | {"seal": BLANK}, indent=1) + "\n")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in members.items():
            archive.writestr(*member)
    opened.clear()
    result = cli("verify", packed)
    assert (result.exit_code, f"{name} was {fate}" in result.stdout) == (1, True), result.output
    assert opened == ["package.json", "manifest.json"]


def test_a_table_that_has_grown_is_refused_unread(project, packed, opened, tmp_path):
    with zipfile.ZipFile(packed) as archive, zipfile.ZipFile(tmp_path / "grown.zip", "w") as grown:
        for name in archive.namelist():
            grown.writestr(name, archive.read(name) + b" " * name.endswith("data.features.csv"))
    opened.clear()
    assert "data.features.csv was changed" in cli("verify", tmp_path / "grown.zip").stdout
    assert opened == ["package.json", "manifest.json"]


@pytest.mark.parametrize("step", ["tempfile.mkdtemp", "shutil.copyfileobj"])
def test_an_archive_that_cannot_be_unpacked_is_not_called_damaged(packed, monkeypatch, step):
    monkeypatch.setattr(step, full_disk)
    result = cli("verify", packed)
    assert (result.exit_code, "difference" in result.output) == (2, False)
    assert "was not checked" in result.stderr and "No space left" in result.stderr


@pytest.mark.parametrize(
    ("fault", "status"), [(OSError(errno.ENOSPC, "Full"), 2), (Interrupted(signal.SIGINT), 130)]
)
@pytest.mark.parametrize("step", ["write", "extractall"])
def test_a_pack_that_is_cut_short_leaves_nothing_and_can_be_repeated(project, tmp_path, step, fault, status):
    def stop(*_):
        raise fault

    run, out = project.run().folder, tmp_path / "filed" / "run.zip"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile.ZipFile, step, stop)
        assert cli("pack", run, "--out", out).exit_code == status
    assert list(out.parent.iterdir()) == []
    assert (cli("pack", run, "--out", out).exit_code, cli("verify", out).exit_code) == (0, 0)


def test_pack_mentions_the_data_only_where_it_ships_it(project, tmp_path):
    def said(name, *options):
        output = cli("pack", project.root / "latest", "--out", tmp_path / name, *options).stdout
        return "individuals' values" in output, "whole copy of data.csv" in output

    project.run("output.keep_inputs=true")
    assert (said("a.zip"), said("b.zip", "--without-inputs")) == ((True, True), (True, False))
    project.run("output.keep_inputs=[model]")
    assert said("c.zip") == (True, False)
    project.run("output.include_rows=false")
    assert said("d.zip") == (False, False)
