import bz2
import gzip
import hashlib
import lzma
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest

from reportgen.data.formats import grid
from tests.data.reading import cells, levels, number, read, refusal
from tests.support import shared_file, shared_table

CLEAN = "age,city,income,y\n31,Köln,1234.5,yes\n45,São Paulo,99.25,no\n28,Köln,0.5,no\n"
MODEL = (number("age"), levels("city", "Köln", "São Paulo"), number("income"))
EXPECTED = {"age": [31, 45, 28], "city": ["Köln", "São Paulo", "Köln"], "income": [1234.5, 99.25, 0.5]}
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

# Each way to save the clean file, and what the report must then say.
SAVED = {
    "clean": (CLEAN, None),
    "semicolons": (CLEAN.replace(",", ";"), "separated by semicolons"),
    "tabs": (CLEAN.replace(",", "\t"), "separated by tabs"),
    "bars": (CLEAN.replace(",", "|"), "separated by vertical bars"),
    "decimal commas": (GERMAN, "A comma was read as the decimal mark: 3 cells of “income”"),
    "thousands points": (GERMAN.replace("1234", "1.234"), "between thousands were ignored: 1 cell"),
    "thousands spaces": (GERMAN.replace("1234", "1\u202f234"), "between thousands"),
    "thousands commas": (CLEAN.replace("1234.5", '"1,234.5"'), "between thousands"),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), None),
    "utf-16": (CLEAN.encode("utf-16"), None),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), None),
    "windows-1252": (CLEAN.encode("cp1252"), "read as Windows-1252"),
    "decomposed accents": (unicodedata.normalize("NFD", CLEAN), "Accents"),
    "crlf": (CLEAN.replace("\n", "\r\n"), None),
    "cr": (CLEAN.replace("\n", "\r"), None),
    "no last line end": (CLEAN.rstrip(), "no final line break"),
    "title": ("Export, March 2024\n\n" + GERMAN, "names are in row 3"),
    "details": ("Target:,y,,\nBy:,me,,\n" + CLEAN, "names are in row 3"),
    "sep line": ("sep=;\n" + GERMAN, "names are in row 2"),
    "empty rows": (f"{HEADER}\n\n{BODY},,,\n  \n", "3 empty rows"),
    "empty columns": ("".join(f",{line},\n" for line in CLEAN.splitlines()), None),
    "comma after each data row": (HEADER + "\n" + BODY.replace("\n", ",\n"), None),
    "spaces": (CLEAN.replace("Köln", "Köln ").replace("45", "45 "), "3 cells of “age” and “city”"),
    "header case": (f"{HEADER.upper()}\n{BODY}", "“AGE” as “age”"),
    "header again": (CLEAN.replace("28,", f"{HEADER}\n28,"), "1 repeated header"),
    "ruled line": (f"{HEADER}\n---,,-,\n{BODY}", "1 ruled line"),
    "footnotes": (CLEAN + "\nSource: the bank,,,\n(3 rows)\n", "2 footnotes"),
    "totals": (CLEAN + "Total,,1334.25,\n", "Row 5, the last, holds totals"),
    "column order": ("".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()), None),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_values(write, form):
    content, said = SAVED[form]
    data = read(write(content), *MODEL, target="y", classes=("no", "yes"))
    pd.testing.assert_frame_equal(data.frame, pd.DataFrame(EXPECTED), check_exact=True)
    assert data.target.tolist() == [1, 0, 0]
    assert said in " ".join(data.tidied) if said else data.tidied == ()


@pytest.mark.parametrize("form", ["title", "sep line", "decimal commas", "tabs", "empty columns"])
def test_the_table_is_found_with_no_name_to_go_by(write, form):
    assert read(write(SAVED[form][0])).frame.drop(columns="y").to_dict("list") == EXPECTED


@pytest.mark.parametrize(("suffix", "module"), [("csv.gz", gzip), ("CSV.bz2", bz2), ("tsv.xz", lzma)])
def test_compressed_files_are_read_and_hashed_as_stored(write, suffix, module):
    packed = module.compress(CLEAN.encode())
    data = read(write(packed, f"data.{suffix}"), *MODEL)
    assert data.frame.to_dict("list") == EXPECTED
    assert data.source["sha256"] == hashlib.sha256(packed).hexdigest()
    assert "cut short" in refusal(write(packed[:-12], f"data.{suffix}"), *MODEL)


def test_a_zip_must_hold_one_file(tmp_path):
    path = tmp_path / "data.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.writestr("__MACOSX/._a.csv", "")
    assert read(path, *MODEL).frame.to_dict("list") == EXPECTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", CLEAN)
    assert "holds 2 files" in refusal(path, *MODEL)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "data.csv is empty"),
        (HEADER, "no rows"),
        (CLEAN[:-8], "has 2 fields in row 4, and 4 in its header"),
        (CLEAN.replace("99.25", "99,25"), "has 5 fields in row 3, and 4 in its header"),
        (CLEAN.replace("São", '"São'), "quotation mark"),
        (CLEAN.replace(",y", ",age"), '2 columns called "age"'),
        (CLEAN.replace("age", "Age").replace(",y", ",AGE"), '"age" could be either'),
        (CLEAN.replace("income", "incme"), '"income". Did you mean "incme"?'),
        (CLEAN.replace("99.25", "#DIV/0!"), 'data.csv, row 3, column "income": "#DIV/0!" is not a number'),
        (CLEAN.replace("99.25", "-1e99"), 'row 3, column "income": the number is too large'),
        (CLEAN.replace(",", ":"), "data.separator"),
        (np.random.default_rng(0).bytes(4000), "data.encoding"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(write, content, said):
    assert said in refusal(write(content), *MODEL)


def test_an_unconfirmed_encoding_is_never_guessed(write):
    path = write("city,x\nBonn,1\nМосква,2\n".encode("cp1251"))
    message = refusal(path, levels("city", "Bonn", "Москва"))
    assert 'row 3, column "city"' in message and "data.encoding" in message
    assert cells(read(path, encoding="cp1251").frame["city"]) == ["Bonn", "Москва"]
    assert cells(read(path, number("x")).frame["x"]) == [1, 2]


def test_keys_settle_what_cannot_be_found(write):
    path = write("note\n" * 70 + "a:b\n1:2\n")
    assert read(path, separator=":", header_row=71).frame.to_dict("list") == {"a": [1], "b": [2]}


def test_a_lone_column_keeps_its_name_and_its_blanks(write):
    path = write(pd.DataFrame({"income": [1.5, None, 3]}).to_csv(index=False))
    assert cells(read(path).frame["income"]) == [1.5, None, 3]


def test_a_saved_index_is_an_input_only_where_the_model_was_fitted_on_it(write):
    path = write(",a\n0,5\n1,6\n")
    assert list(read(path).frame) == ["a"]
    assert read(path).tidied == ("Skipped in the file: 1 column with no name.",)
    assert cells(read(path, number("Unnamed: 0")).frame["Unnamed: 0"]) == [0, 1]


def test_a_sparse_row_is_data(write):
    assert cells(read(write("a,b,c\nx,1,1\ny,,\n\n,2,\n")).frame["a"]) == ["x", "y", None]


def test_a_level_called_total_is_data(write):
    assert cells(read(write("loss,x\nTotal,1\nPartial,2\nTotal,3\n")).frame["x"]) == [1, 2, 3]


def test_a_column_that_is_not_needed_cannot_spoil_the_run(write):
    data = read(write("a,junk,junk\n1,#REF!,x\n"), number("a"))
    assert list(data.frame) == ["a"] and data.others.shape == (1, 0)
    assert data.source["columns"] == ["a", "junk", "junk"]


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("seed", range(3))
def test_floats_and_texts_round_trip_exactly_across_batches(write, monkeypatch, seed, decimal):
    monkeypatch.setattr(grid, "CELLS_AT_ONCE", 300)
    rng = np.random.default_rng(seed)
    wide = rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500)
    texts = rng.choice(["a,b", 'say "x"', "two\nlines", "A$$", "<b>x", "=1+1", "年龄", "a;b"], 500)
    frame = pd.DataFrame(
        {"wide": wide, "unit": rng.random(500), "text": texts, "n": rng.integers(2**62, size=500)}
    )
    frame.loc[rng.random(500) < 0.02, "unit"] = np.nan
    saved = frame.to_csv(
        index=False, decimal=decimal, sep=";" if decimal == "," else ",", na_rep="?" * (seed % 2)
    )
    pd.testing.assert_frame_equal(read(write(saved)).frame, frame, check_exact=True)


@pytest.mark.parametrize("name", ["bike", "hour", "adult_test", "south_german_credit", "winequality-red"])
def test_public_data_is_read_as_pandas_reads_it(name):
    expected = shared_table(f"{name}.csv", sep=";" if "wine" in name else ",")
    pd.testing.assert_frame_equal(read(shared_file(f"{name}.csv")).frame, expected, check_exact=True)


def test_a_file_that_may_be_cut_within_its_last_field_says_so(write):
    assert read(write("a,b\n1,25\n")).tidied == ()
    assert "truncated" in read(write("a,b\n1,2")).tidied[0]
