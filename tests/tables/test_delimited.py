"""Text files as people save them read as the clean file does."""

import csv
import io
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from starlace import InputError
from starlace.tables import read_table

HEADER = "id,city,amount,day"
ROWS = ["007,Köln,1200.5,2024-01-31", "008,São Paulo,-3.25,2024-02-01", "009,Köln,40,2024-02-02"]
BODY = "\n".join(ROWS)
CLEAN = f"{HEADER}\n{BODY}\n"
SEMICOLONS = CLEAN.replace(",", ";")

SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no final line end": CLEAN.rstrip(),
    "blank lines": f"\n\n{HEADER}\n\n{ROWS[0]}\n   \n,,,\n{ROWS[1]}\n\t\n{ROWS[2]}\n\n\n",
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace(",Köln,", ', "Köln" ,'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "single quotes": "".join("'" + line.replace(",", "','") + "'\n" for line in CLEAN.splitlines()),
    "single quotes below a title": "Ann's payments\n"
    + SEMICOLONS.replace(";Köln;", ";'Köln';").replace("São Paulo", "'São Paulo'"),
    "Hive's separator": CLEAN.replace(",", "\x01"),
    "footnotes": CLEAN + "\nFootnotes:\n1,Leaves out the fees.\n2,Counted twice by the bank.\n\nRounded\n",
    "footnotes without a heading": CLEAN + "\n(a),Leaves out the fees.\n* provisional\n",
    "totals and remarks": CLEAN + "Total,,1237.25,\n1) Estimated\n",
    "sep line": "sep=;\r\n" + SEMICOLONS,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": HEADER + "\n" + BODY.replace("\n", ",\n") + ",\n",
    "leading separator": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "Payments\n" + CLEAN,
    "title with a comma": "Payments, first quarter\n\n" + CLEAN,
    "title wider than the table": "a, b, c, d, e, and f\n\n" + SEMICOLONS,
    "title with a quote": 'The 5" report\n' + CLEAN,
    "title from a spreadsheet": "Payments,,,\n,,,\n" + CLEAN,
    "year as title": "2024\n" + CLEAN,
    "details": "Exported:,2024-03-01,by job\nRows:,3\n" + CLEAN,
    "comments": "# one, two, three, four, five\n# Source: bank\n" + CLEAN,
    "group names": "Who,Who,What,What\n" + CLEAN,
    "units": f"{HEADER}\n,,EUR,\n{BODY}",
    "rule": f"{HEADER}\n---+----+------+---\n{BODY}",
    "Markdown": "".join(f"| {line.replace(',', ' | ')} |\n" for line in [HEADER, ":--,---,--:,---", *ROWS]),
    "repeated header": f"{HEADER}\n{ROWS[0]}\n{HEADER}\n{ROWS[1]}\n{ROWS[2]}",
    "totals": CLEAN + "Total,,1237.25,\n",
    "remarks": CLEAN + "\nSource: the bank\n(3 rows)\n",
    "ids kept by a formula": CLEAN.replace("007", '="007"'),
    "code fence": f"```csv\n{CLEAN}```\n",
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "no-break space": CLEAN.replace("São ", "São\u00a0"),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-32"]},
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
}


def test_clean_file(read):
    table = read(CLEAN)
    assert table.frame.row(0) == ("007", "Köln", 1200.5, datetime(2024, 1, 31))
    assert list(table.kinds.values()) == ["id", "category", "number", "date"]
    assert table.notes == []


@pytest.mark.parametrize("form", SAME)
def test_same_as_the_clean_file(read, form):
    assert_frame_equal(read(SAME[form]).frame, read(CLEAN).frame)


@pytest.mark.parametrize("form", ["title", "units", "totals", "remarks", "repeated header"])
def test_what_is_skipped_or_guessed_is_noted(read, form):
    assert read(SAME[form]).notes


@pytest.mark.parametrize("text", ["£5 €6", "µ ℃ ㎡", "# coding: latin1 é", "日本語", "\x1b[31mé"])
def test_utf8_is_never_taken_for_another_encoding(read, text):
    assert read(f"id,n\n{text},1\n").frame["id"][0] == text


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "Москва"), ("shift_jis", "東京"), ("utf-16-le", "é")]
)
def test_named_encoding(read, encoding, word):
    assert read(f"id,n\n{word},1\n".encode(encoding), encoding=encoding).frame["id"][0] == word


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "is empty"),
        (" \n,,\n", {}, "is empty"),
        (CLEAN + "010,Bonn,1,2024-01-01,extra\n", {}, "row 5, has 5 cells where 4"),
        (CLEAN + f"{BODY}\n" * 100 + "010,Bonn,1,2024-01-01,extra\n", {}, "row 305, has 5 cells"),
        ("a,b\nx,1,2\ny,3,4\n", {}, "row 2, has 3 cells where 2"),
        ("amount\n1,5\n2,5\n3,25\n", {}, "--separator"),
        (CLEAN.replace("São", '"São'), {}, "line 3, opens a quote"),
        (CLEAN.replace("Köln", '"Köln'), {}, "line 2, opens a quote"),
        (CLEAN.encode("utf-16-le"), {}, "--encoding"),
        (b"id\n\x81\x8d\n", {}, "--encoding"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not text in utf-8"),
        (CLEAN.encode("cp1252"), {}, "line 2, is not text in utf-8.*--encoding cp1252"),
        (CLEAN.encode() * 500 + b"K\xf6ln", {}, "line 2,001, is not text"),
        (CLEAN, {"encoding": "hex"}, "not an encoding"),
        ("a,b,c\n1,2,3\n\n4,5\n7,8,9\n", {}, "row 4, has 2 cells where 3"),
        (CLEAN + "010,Bo", {}, "row 5, has 2 cells where 4"),
        ("1,2\n3,4\n5,6,7\n8,9\n", {}, "row 3, has 3 cells where 2"),
        (f"{HEADER}\n{ROWS[0]}\nconnection lost\n{ROWS[1]}\n", {}, "row 3, has 1 cell where 4"),
        ("name      city\nAda King  Bonn\nAl        New York City\n", {}, "aligned by spaces"),
        ("1::10::5\n2::11::3\n", {}, "--separator"),
        (CLEAN, {"encoding": "klingon"}, "klingon"),
        (CLEAN, {"separator": "::"}, "one ASCII character"),
        ("<!DOCTYPE html><table>", {}, "web page"),
    ],
)
def test_refusals_name_the_cause(read, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(content, **options)


@pytest.mark.parametrize(
    "text",
    [
        "5.1,3.5,setosa\n4.9,3.0,setosa\n",
        "0,1\n1,2\n",
        "0,1,2\n1,2,3\n4,0,1\n",
        "ann,bob\nbob,cy\ncy,ann\n",
        "u1,p20\nu2,p31\nu3,p7\n",
        "1 2\n2 3\n3 1\n",
        "  1   2\n 10  30\n",
        "# Nodes: 3\n1\t2\n2\t3\n",
        "# two words\n1 2 5\n2 3 5\n",
        "7\n8\n9\n",
    ],
)
def test_headerless_files_keep_their_first_row(read, text):
    frame = read(text).frame
    rows = [line for line in text.splitlines() if not line.startswith("#")]
    assert frame.shape == (len(rows), len(rows[0].replace(",", " ").split()))
    assert frame.columns[0] == "column_1"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("country,2021,2022\nFR,5,6\nDE,7,8\n", ["country", "2021", "2022"]),
        ("shop,2024-01,2024-02\nA,5,6\nB,7,8\n", ["shop", "2024-01", "2024-02"]),
        ("0,1\n0.5,0.25\n1.5,0.75\n", ["0", "1"]),
        (",size\n0,2.5\n1,3.5\n", ["column_1", "size"]),
        ("# Nodes: 3\n# From\tTo\n1\t2\n2\t3\n", ["# From", "To"]),
        ("#,size\n1,2.5\n2,3.5\n", ["#", "size"]),
        ("% done,size\n1,2.5\n2,3.5\n", ["% done", "size"]),
        ("a,a,,a_2\n1,2,3,4\n5,6,7,8\n", ["a", "a_3", "column_3", "a_2"]),
        ("^a.*$,*\n1,2\n3,4\n", ["^a.*$_", "*_"]),
        ("x^2,y\n1,2\n3,4\n", ["x^2", "y"]),
        ('"net\namount",b\n1,2\n3,4\n', ["net amount", "b"]),
        ("colour,shape\nred,round\nblue,flat\n", ["colour", "shape"]),
        ("full name\nAda King\nAlan Kay\n", ["full name"]),
    ],
)
def test_headers(read, text, names):
    frame = read(text).frame
    assert (frame.columns, len(frame)) == (names, 2)


def test_the_user_settles_the_header(read):
    assert read("1,2\n3,4\n", header=True).frame.columns == ["1", "2"]
    assert len(read("a,b\nc,d\n", header=False).frame) == 2


def test_a_header_alone_is_a_table_without_rows(read):
    assert read("a,b\n").frame.shape == (0, 2)


def test_one_column_keeps_its_commas(read):
    cells = ["plain", "one, two", "more", "and more", "last"]
    assert read("\n".join(["note", *cells]), ids=["note"]).frame["note"].to_list() == cells


@pytest.mark.parametrize(
    "text",
    [
        "fee,tax,duty\npending,waived,exempt\n1,2,3\n4,5,6\n7,8,9\n",
        "fee,fee,duty\npending,waived,exempt\n1,2,3\n4,5,6\n7,8,9\n",
        "fee,tax,duty\n1,2,3\nfee,tax,duty\n4,5,6\n7,8,9\n",
        "Fees\nshop,tax,duty\na,2,3\nb,5,6\nc,8,9\nTotal,15,18\n",
    ],
)
def test_a_stated_header_keeps_every_row(read, text):
    assert read(text, header=True).frame.shape == (4, 3)


@pytest.mark.parametrize("clean_rows", [0, 300])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"marked \"fragile\" on top"', 'marked "fragile" on top'),
        (r'"a \"b\", in C:\temp\\"', 'a "b", in C:\\temp\\'),
        (r'"5\""', '5"'),
        (r"one\, two", "one, two"),
        (r"\N", None),
        ('"C:\\temp\\"', "C:\\temp\\"),
        ("C:\\temp\\", "C:\\temp\\"),
        (r'"{""a"": ""x\""y""}"', r'{"a": "x\"y"}'),
        ("'t Hart", "'t Hart"),
        ("'so called'", "'so called'"),
    ],
)
def test_escapes(read, written, meant, clean_rows):
    text = "id,note,n\n" + "k,plain,1\n" * (2 + clean_rows) + f"k,{written},2\nk,last,3\n"
    assert read(text, ids=["note"]).frame.rows()[-2:] == [("k", meant, 2), ("k", "last", 3)]


def test_single_quotes_may_hold_separators_and_escapes(read):
    frame = read("'id','n'\n'a, b',1\n'it\\'s',2\n'5\" disk',\\N\n").frame
    assert frame.rows() == [("a, b", 1), ("it's", 2), ('5" disk', None)]


def test_a_row_of_nulls_is_a_row(read):
    assert read("zone,n\n\\N,\\N\nnorth,1\nsouth,2\n").frame.rows() == [
        (None, None),
        ("north", 1),
        ("south", 2),
    ]


def test_quotes_inside_cells(read):
    text = 'id,n\n5" disk,1\n"two\nlines",2\n"Jaws" 1975,3\n7" disk,4\n'
    assert read(text).frame["id"].to_list() == ['5" disk', "two\nlines", '"Jaws" 1975', '7" disk']
    text = 'n,said,m\n1,"say "hi" now",2\n,"a, ""b""","x" y\n3,"Jaws" (1975),"c, d"\n'
    assert [row[1:] for row in read(text).frame.rows()] == [
        ('say "hi" now', "2"),
        ('a, "b"', '"x" y'),
        ('"Jaws" (1975)', "c, d"),
    ]


@pytest.mark.parametrize("last", ["Total,Oslo,7", "Total,,", "x9,,", ",,7"])
def test_a_last_row_that_only_resembles_a_footer_is_kept(read, last):
    assert len(read(f"id,city,n\nx1,Rome,1\nx2,Oslo,2\nx3,Rome,3\n{last}\n").frame) == 4


@pytest.mark.parametrize(
    "text",
    [
        "source,target\nann,kg\n1,2\n3,4\n5,6\n",
        "x,y\nn/a,pending\n1,2\n3,4\n5,6\n",
        "id,x,\nk1,pending,z\nk2,2,y\nk3,3,y\nk4,4,y\n",
        "Accounts\n\namount\n1\n2\n3\n4\n\x1a",
    ],
)
def test_an_odd_first_row_is_kept(read, text):
    assert len(read(text).frame) == 4


def test_large_files_with_late_surprises(read):
    rows = CLEAN + f"{BODY}\n" * 100
    for end in ["", "  \n\n", "Source: the bank\n", "\r"]:
        assert read("Payments\n" + rows + end).frame.shape == (303, 4)
    with pytest.raises(InputError, match="row 305, has 2 cells"):
        read(rows + "010,Bonn\n" + BODY)


cell = st.text('ab ,;"\n\t|#é', max_size=6).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(cell, cell, cell), min_size=1, max_size=8), st.sampled_from(",;\t|"), st.booleans())
def test_agrees_with_the_csv_module(tmp_path_factory, rows, separator, quote_all):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([("id", "b", "c"), *rows])
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_table(path, ids=lambda names: names).frame.rows() == rows
