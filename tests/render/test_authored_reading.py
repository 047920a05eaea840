"""What `report.text` refuses, and how it reads what it accepts."""

import base64
import io
import os
import time

import joblib
import pytest
import yaml
from PIL import Image

import reportgen
from reportgen.commands.demo import prepare_example
from reportgen.commands.validate import validate
from reportgen.config.loading import load_config
from reportgen.errors import ConfigError
from reportgen.limits import MAX_PICTURES, MAX_TEXT_BYTES
from reportgen.render.branding import read_branding


@pytest.fixture
def folder(tmp_path):
    """The config's folder, with a text and a picture beside it, where no config may reach."""
    (tmp_path / "secret.md").write_text("Confidential")
    Image.new("RGB", (4, 4)).save(tmp_path / "secret.png")
    (tmp_path / "audit").mkdir()
    return tmp_path / "audit"


def read(folder, text, **config):
    path = folder / "audit.yaml"
    path.write_text(yaml.safe_dump({"report": {"text": text}, **config}, sort_keys=False))
    return read_branding(load_config(path))["text"]


def read_one(folder, content, **config):
    (folder / "scope.md").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(folder, {"scope": "scope.md"}, **config)[0]


def refusal(function, *arguments, **options):
    with pytest.raises(ConfigError) as error:
        function(*arguments, **options)
    return str(error.value)


def embedded(folder, image, name, **options):
    """A picture as the report holds it: its bytes, the image, and the size at which it is shown."""
    image.save(folder / name, **options)
    (picture,) = read_one(folder, f"![A chart](<{name}>)")["pictures"].values()
    content = base64.b64decode(picture["src"].partition(",")[2])
    return content, Image.open(io.BytesIO(content)), (picture["width"], picture["height"])


@pytest.mark.parametrize("suffix", [".md", ".png"])
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("../secret", "leads outside the config's folder"),
        ("below/../../secret", "leads outside the config's folder"),
        ("../absent", "leads outside the config's folder"),
        ("link", "leads outside the config's folder"),
        ("up/secret", "leads outside the config's folder"),
        ("{parent}/secret", "is an absolute path"),
        ("~/secret", "is an absolute path"),
        ("C:/secret", "is an absolute path"),
        ("file://{parent}/secret", "cannot use a URL"),
        ("https://pictures.invalid/secret", "cannot use a URL"),
        ("//pictures.invalid/secret", "cannot use a URL"),
    ],
)
def test_nothing_is_read_from_outside_the_configs_folder(folder, given, cause, suffix):
    (folder / f"link{suffix}").symlink_to(folder.parent / f"secret{suffix}")
    (folder / "up").symlink_to(folder.parent)
    path = given.format(parent=folder.parent) + suffix
    if suffix == ".md":
        assert cause in refusal(read, folder, {"scope": path})
    else:
        assert cause in refusal(read_one, folder, f"![x]({path})")


@pytest.mark.parametrize(
    ("markdown", "cause"),
    [
        ("![x](%2e%2e/secret.png)", "leads outside"),
        ("![x][a]\n\n[a]: ../secret.png", "leads outside"),
        ("![![x](../secret.png)](chart.png)", "leads outside"),
        ("![x](flow chart.png)", "(<flow chart.png>)"),
        ("![x](Screenshot (2).png)", "(<Screenshot (2).png>)"),
        ("![x](chart%00.png)", "control character"),
        ("![x](data:image/png;base64,AAAA)", "cannot use a URL"),
        ("![x](picture:0)", "cannot use a URL"),
    ],
)
def test_a_pictures_address_is_checked_however_it_is_written(folder, markdown, cause):
    assert cause in refusal(read_one, folder, markdown)


def test_every_unusable_file_is_listed_at_once(folder, monkeypatch):
    # As WeasyPrint leaves it.
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)
    os.mkfifo(folder / "pipe.md")
    (folder / "folder.md").mkdir()
    (folder / "loop.md").symlink_to("loop.md")
    Image.effect_noise((64, 64), 50).save(whole := io.BytesIO(), "PNG")
    files = {
        "scope.md": b"Text\n\n![a](chrt.png)\n![b](drawing.svg)\n![c](cut.png)\n![d](pipe.md)",
        "chart.png": whole.getvalue(),
        "cut.png": whole.getvalue()[:900],
        "drawing.svg": b"<svg xmlns='http://www.w3.org/2000/svg'/>",
        "latin.md": "First\ncafé".encode("cp1252"),
        "wide.md": "Text".encode("utf-16-le"),
        "memo.docx": b"PK\3\4",
        "empty.md": b" \n",
        "long.md": b"a" * (MAX_TEXT_BYTES + 1),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    expected = {
        "scope.md": 'scope.md, line 3: There is no file "chrt.png"',
        "scopes.md": 'Did you mean "scope.md"?',
        "pipe.md": '"pipe.md" is not an ordinary file',
        "folder.md": '"folder.md" is a folder',
        "loop.md": 'Cannot read "loop.md"',
        "latin.md": "latin.md, line 2: This is not UTF-8 text",
        "wide.md": '"wide.md" is not UTF-8 text',
        "memo.docx": '"memo.docx" is not a Markdown file',
        "empty.md": '"empty.md" is empty',
        "long.md": '"long.md" is over the limit of 200,000 bytes',
    }
    message = refusal(read, folder, {f"part {at}": name for at, name in enumerate(expected)})
    assert [cause for cause in expected.values() if cause not in message] == []
    assert 'line 4: "drawing.svg" is not a readable PNG or JPEG' in message
    assert 'line 5: "cut.png" is not a readable PNG or JPEG' in message
    assert "has 13 problems" in message


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(folder):
    clean = "# Scope\n\nOne\ntwo\n"
    assert read_one(folder, clean.replace("\n", "\r\n").encode("utf-8-sig"))["markdown"] == clean


def test_a_no_break_space_may_follow_a_marker(folder):
    assert read_one(folder, "#\u00a0Scope\n-\u00a05\u00a0kg")["markdown"] == "# Scope\n- 5\u00a0kg"


def test_a_picture_is_found_from_its_own_markdown_file(folder):
    (folder / "text").mkdir()
    Image.new("RGB", (30, 20)).save(folder / "Übersicht 1.png")
    (folder / "text" / "scope.md").write_text("![x](<../Übersicht 1.png>)", encoding="utf-8")
    (picture,) = read(folder, {"scope": "text/scope.md"})[0]["pictures"].values()
    assert (picture["width"], picture["height"]) == (30, 20)


@pytest.mark.parametrize("name", ["photo.jpg", "photo.png"])
def test_a_photograph_is_turned_upright_and_loses_its_metadata(folder, name):
    image = Image.new("RGB", (80, 40), "white")
    image.paste("black", (0, 0, 40, 40))
    exif = Image.Exif()
    # Orientation 6 means that the stored picture's left side is its top.
    exif.update({0x0112: 6, 0x010F: "Private camera", 0x8825: {1: "N", 2: (51.0, 30.0, 0.0)}})
    content, shown, size = embedded(folder, image, name, exif=exif, comment="Private remark")
    assert size == shown.size == (40, 80)
    assert shown.getpixel((20, 10))[0] < 20 < 235 < shown.getpixel((20, 70))[0]
    assert b"Private" not in content
    assert not shown.getexif()


@pytest.mark.parametrize(
    ("image", "colour"),
    [
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), (255, 255, 255)),
        (Image.new("I;16", (8, 8), 128 * 257), (128, 128, 128)),
        (Image.new("RGB", (8, 8), (255, 0, 0)).convert("P"), (255, 0, 0)),
    ],
)
def test_a_picture_keeps_its_colours(folder, image, colour):
    assert embedded(folder, image, "chart.png")[1].getpixel((4, 4)) == colour


@pytest.mark.parametrize(
    ("pixels", "dpi", "size"),
    [((3000, 1500), 72, (600, 300)), ((100, 6800), 96, (10, 680)), ((900, 600), 288, (300, 200))],
)
def test_a_picture_fits_the_page(folder, pixels, dpi, size):
    _, image, shown = embedded(folder, Image.new("L", pixels), "chart.png", dpi=(dpi, dpi))
    assert shown == size
    assert image.width <= 3 * size[0]


def test_too_many_pictures_or_pixels_are_refused(folder):
    Image.new("1", (8000, 8000)).save(folder / "huge.png")
    assert "over the limit of 50,000,000 pixels" in refusal(read_one, folder, "![x](huge.png)")
    Image.new("1", (2, 2)).save(folder / "dot.png")
    assert "up to 50 pictures" in refusal(read_one, folder, "![x](dot.png)" * (MAX_PICTURES + 1))


@pytest.mark.parametrize(
    ("markdown", "cause"),
    [
        (">" * 5000 + " deep", "line 1: Lists and quotations are nested"),
        (
            "".join("  " * depth + "- item\n" for depth in range(200)),
            "line 7: Lists and quotations are nested",
        ),
        ("*" * 2000 + "deep" + "*" * 2000, "Emphasis is nested"),
        ("|a" * 13 + "\n" + "|-" * 13, "up to 12 columns"),
        ("|a|b|\n|-|-|\n" + "|1|2|\n" * 20_000, "up to 5,000 paragraphs"),
        ("[" * 100_000, "up to 20,000 characters"),
        (("*a* " * 2000 + "\n\n") * 3, "up to 5,000 links"),
        ("|a|b|\n|-|-|\n|1|2|lost|", "line 3: This row has more cells"),
    ],
    ids=lambda value: value[:12],
)
def test_markdown_that_is_too_large_or_would_lose_words_is_refused_quickly(folder, markdown, cause):
    start = time.process_time()
    assert cause in refusal(read_one, folder, markdown)
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("performance.roc_acu", 'Did you mean "performance.roc_auc"?'),
        ("perfomance.roc_auc", 'Did you mean "performance.roc_auc"?'),
        ("roc_auc", 'Did you mean "performance.roc_auc"?'),
        ("customer", "To keep the braces as text"),
        ("performance.gini | percent", 'write "as percent"'),
        ("performance.gini in percent", 'write "as percent"'),
        ("performance.recall.*", "is a pattern"),
        ("drift.psi.age", "needs the method drift, which is not chosen"),
    ],
)
def test_an_unknown_metric_is_an_error_with_its_file_and_line(folder, words, cause):
    markdown = f"# Scope\n\nFirst line,\nand then {{{{ {words} }}}}."
    message = refusal(read_one, folder, markdown, methods=["performance"])
    assert "report.text.scope: scope.md, line 4: " in message
    assert cause in message


def test_an_unknown_feature_or_class_stops_validate_and_run(folder, applicants):
    model, frame = applicants
    joblib.dump(model, folder / "model.joblib")
    frame.to_csv(folder / "test.csv", index=False)
    markdown = (
        "{{ data.missing.income }}\n\n| a |\n|-|\n| {{ data.missing.incme }} |\n\n{{ performance.f1.god }}"
    )
    inputs = {"model": {"path": "model.joblib"}, "data": {"path": "test.csv", "target": "y"}}
    read_one(folder, markdown, **inputs)
    for command in (validate, reportgen.run):
        message = refusal(command, folder / "audit.yaml")
        assert "has 2 problems" in message
        assert (
            'scope.md, line 5: "incme" is not one of the model\'s features. Did you mean "income"?' in message
        )
        assert 'scope.md, line 7: "god" is not one of the model\'s classes. Did you mean "good"?' in message
    assert not list(folder.rglob("results.json"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ({"perfomance": "a.md"}, 'Did you mean "performance"?'),
        ({"drfit": "a.md"}, 'Did you mean "drift"?'),
        ({"scope": {"path": "a.md", "after": "modle"}}, 'Did you mean "model"?'),
        ({"scope": {"path": "a.md", "after": "scope"}}, 'No other section is "scope"'),
        ({"a": {"path": "a.md", "after": "b"}, "b": {"path": "a.md", "after": "a"}}, "follows another"),
        ({"My scope": "a.md", "my_scope": "a.md"}, "name the same section"),
        ({"scope": ["a.md"]}, "Give the path of one Markdown file"),
        ({"scope": None}, "Give the path of one Markdown file"),
        ({"scope": {"path": "a.md", "titel": "Scope"}}, 'Did you mean "title"?'),
        ({"<>": "a.md"}, "A section's name is a word"),
    ],
)
def test_a_mistaken_name_is_an_error(folder, text, cause):
    (folder / "a.md").write_text("Text")
    assert cause in refusal(read, folder, text)


def test_names_that_validators_use_make_new_sections(folder):
    (folder / "a.md").write_text("Text")
    names = ["governance", "methodology", "monitoring", "data lineage", "references", "model use", "findings"]
    texts = read(folder, dict.fromkeys(names, "a.md") | {"perfomance": {"path": "a.md", "title": "Meant"}})
    assert [text["within"] for text in texts] == [[]] * 8


def test_the_demo_keeps_an_edited_text(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "runpy.run_path", lambda path: {"prepare": lambda folder: folder.mkdir(exist_ok=True)}
    )
    prepare_example("credit", tmp_path)
    (tmp_path / "credit" / "scope.md").write_text("Mine")
    (tmp_path / "credit" / "conclusion.md").unlink()
    prepare_example("credit", tmp_path)
    assert (tmp_path / "credit" / "scope.md").read_text() == "Mine"
    assert {file.name for file in (tmp_path / "credit").iterdir()} == {
        "scope.md",
        "conclusion.md",
        "review.yaml",
    }
