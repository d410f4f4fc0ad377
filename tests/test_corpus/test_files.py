"""Each form of file gives the posts of a clean one."""

import csv
import gzip
import io
import json
import sys
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus import binary_rows, sources
from corpus.errors import MhlError
from corpus.files import Reader
from corpus.posts import MAX_POST_CHARACTERS, TAIPEI, Post
from corpus.tables import read_table

WHEN = datetime(2026, 3, 1, 18, 30, tzinfo=TAIPEI)
POSTS = [
    Post("7", '他說"好", 許功蓋;\n第二行\t結束', "下雨天", "Diary", posted_at=WHEN),
    Post("8", "今天在家看書"),
]
HEADER = ["id", "title", "content", "board", "posted_at"]
GRID = [[7, "下雨天", POSTS[0].content, "Diary", "2026-03-01 18:30"], [8, None, POSTS[1].content, None, None]]
ROWS = [dict(zip(HEADER, row, strict=True)) for row in GRID]
GOOD = '{"id": 7, "content": "今天下雨"}'.encode()


def table(*rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "yyyy/m/d hh:mm"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def lines(rows):
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)


def read(path, data=None, **options):
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    problems = []
    return list(Reader(**options).posts([path], problems.append)), [str(problem) for problem in problems]


CSV = table(HEADER, *GRID)
FRAME = pd.DataFrame(ROWS).assign(posted_at=pd.to_datetime([WHEN, None]))
FORMS = {
    "plain.csv": CSV,
    "plain.tsv": table(HEADER, *GRID, delimiter="\t"),
    "tabs.txt": table(HEADER, *GRID, delimiter="\t"),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "plain.jsonl": lines(ROWS),
    "zipped.jsonl.gz": gzip.compress(lines(ROWS).encode()),
    "lines.json": lines(ROWS),
    "list.json": json.dumps(ROWS),
    "indented.json": json.dumps({"articles": ROWS}, indent=2),
    "nan.jsonl": lines(ROWS).replace("null", "NaN"),
    "pandas.json": FRAME.to_json(orient="records", date_format="iso"),
    "pandas.csv": FRAME.astype({"id": float}).to_csv(),
    "pandas.parquet": FRAME.to_parquet(),
    "plain.xlsx": workbook([HEADER, [*GRID[0][:4], WHEN.replace(tzinfo=None)], GRID[1]]),
    "sheets.xlsx": workbook([["說明"], ["title"]], [["資料"], [], HEADER, GRID[0], []], [HEADER, GRID[1]]),
    "crlf.xlsx": workbook([HEADER, [7, "下雨天", GRID[0][2].replace("\n", "\r\n"), *GRID[0][3:]], GRID[1]]),
    "thesis.csv": table(["ID", "Title", "Content", "Board", "Time"], *GRID),
    "中文 欄位.CSV": table(["編號", "標題", "內文", "看板", "日期"], *GRID),
    "reordered.csv": table(["時間", "看板", " 內容 ", "ＴＩＴＬＥ", "Id"], *(row[::-1] for row in GRID)),
    "two-date-columns.csv": table([*HEADER[:4], "時間", "日期"], [*GRID[0][:4], "18:30", "115/3/1"], GRID[1]),
    "windows.csv": "\ufeff" + table(HEADER, *GRID, lineterminator="\n").replace("\n", "\r\n"),
    "windows.jsonl": "\ufeff" + lines(ROWS).replace("\\n", "\\r\\n").replace("\n", "\r\n\r\n"),
    "semicolons.csv": "sep=;\n" + table(HEADER, *GRID, delimiter=";"),
    "empty-rows.csv": table([], HEADER, [""] * 5, GRID[0], [], GRID[1], [" "]),
    "titled.csv": table(["資料, 2026", "", ""], ["內容"], [], HEADER, *GRID),
    "joined.csv": table(HEADER, GRID[0], HEADER, GRID[1][:3]),
    "r-index.csv": table(["", *HEADER], [1, *GRID[0]], [2, 8, "NA", POSTS[1].content, "NA", "NA"]),
    "r-table.tsv": table(
        HEADER,
        [1, *GRID[0]],
        [2, 8, "NA", POSTS[1].content, "NA", "NA"],
        delimiter="\t",
        quoting=csv.QUOTE_ALL,
    ),
    "r-escapes.csv": "".join(
        c if c.isascii() else f"<U+{ord(c):04X}>" for c in CSV.replace("content", "內文")
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_reads_like_a_clean_file(tmp_path, name):
    assert read(tmp_path / name, FORMS[name]) == (POSTS, [])


@pytest.mark.parametrize("name", ["plain.csv", "titled.csv", "zipped.jsonl.gz", "list.json", "plain.xlsx"])
def test_standard_input_needs_no_name(name, monkeypatch):
    data = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read(sources.STANDARD_INPUT) == (POSTS, [])
    assert "only once" in read(sources.STANDARD_INPUT)[1][0]


def test_plain_text_is_one_post(tmp_path):
    text = "[心情] 今天, 下雨\n內容\n第三行"
    assert read(path := tmp_path / "a.txt", text + "\r\n") == ([Post(str(path), text)], [])


def test_a_typed_table_may_have_spaces_and_an_empty_one_is_mentioned(tmp_path, caplog):
    assert read(tmp_path / "a.csv", 'id, content\n1, "一, 二"') == ([Post("1", "一, 二")], [])
    assert read(tmp_path / "b.csv", "id,content") == read(tmp_path / "c.txt", "") == ([], [])
    assert caplog.text.count("has no posts") == 2


def test_a_folder_gives_its_files_in_order_and_a_bad_one_costs_no_other(tmp_path):
    (tmp_path / "inner").mkdir()
    assert "has no file" in read(tmp_path)[1][0]
    files = {"b.txt": "二", "a.csv": "內文\n一", "inner/a.csv": "內文\n三", "bad.xlsx": "PK\x03\x04"}
    for name, text in (files | dict.fromkeys([".a.csv", "~$a.xlsx", "a.codebook.csv", "a.R"], "?")).items():
        (tmp_path / name).write_text(text, "utf-8")
    posts, [problem] = read(tmp_path)
    assert [post.content for post in posts] == ["一", "二", "三"]
    assert len({post.id for post in posts}) == 3
    assert "bad.xlsx: it is damaged" in problem


def test_other_columns_are_named_by_the_user(tmp_path):
    path, data = tmp_path / "a.csv", "編號,貼文,text,日期\n1,下雨,晴天,昨天"
    assert read(path, data, columns={"content": "貼文", "posted_at": ""}) == ([Post("1", "下雨")], [])
    assert "no column 帖文" in read(path, columns={"content": "帖文"})[1][0]
    assert (
        "no column 帖文" in read(tmp_path / "nameless", "序,貼文\n1,下雨", columns={"content": "帖文"})[1][0]
    )
    [problem] = read(path, "編號,貼文\n1,下雨\n2,晴天")[1]
    assert "編號, 貼文" in problem and "--column content=NAME" in problem
    assert "下雨" not in read(path, "1,下雨\n2,晴天")[1][0]
    assert "two columns are named content" in read(path, "content,Content\n一,二")[1][0]
    with pytest.raises(MhlError, match="contnet, which is no field"):
        read(path, columns={"contnet": "貼文"})


@pytest.mark.parametrize("encoding", ["cp950", "utf-16"])
def test_another_encoding_is_read_when_named_and_suggested_when_not(tmp_path, encoding):
    path = tmp_path / "a.csv"
    assert read(path, CSV.encode(encoding), encoding=encoding) == (POSTS, [])
    posts, [problem] = read(path)
    assert not posts and f"--encoding {encoding}" in problem
    assert read(path, CSV, encoding=encoding) == (POSTS, [])


def test_a_big5_row_that_passes_for_utf8_is_not_let_through(tmp_path):
    data = "content\n癒\n今天下雨\n在家看書".encode("cp950")
    assert data.split(b"\n")[1].decode() != "癒"
    assert read(tmp_path / "a.csv", data)[0] == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{not json", "malformed"),
        (b"[1]", "object"),
        (b"[" * 5000, "malformed"),
        (b'{"title": "x"}', "no content"),
        (b'{"content": null}', "empty"),
        (b'{"content": {}}', "content is to be text"),
        (b'{"content": "x", "date": "01/02/2026"}', "ambiguous"),
        ('{"content": "今天"}'.encode("cp950"), "--encoding cp950"),
        (json.dumps({"content": "x" * (MAX_POST_CHARACTERS + 1)}).encode(), "200,000"),
        (b"x" * (sources.MAX_ROW_CHARACTERS + 9), "8,000,000"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_named_and_costs_no_other(tmp_path, line, cause):
    posts, [problem] = read(tmp_path / "a.jsonl", b"\n".join([GOOD, line, GOOD]))
    assert len(posts) == 2
    assert "line 2" in problem and cause in problem


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2,一,二", "3 cells"),
        ("2,", "empty"),
        ('2,"沒有關上', "quotation mark"),
        ('2,"一"二', "quotation mark"),
    ],
)
@pytest.mark.parametrize("last", ["4,四", '4,"四"'])
def test_a_bad_row_is_named_as_a_spreadsheet_and_an_editor_count(tmp_path, row, cause, last):
    posts, [problem] = read(tmp_path / "a.csv", f'id,content\n1,"一\n一"\n{row}\n3,三\n{last}\n')
    assert [post.id for post in posts] == ["1", "3", "4"]
    assert "row 3 (line 4)" in problem and cause in problem


def test_tsv_without_quoting_keeps_its_quotation_marks(tmp_path):
    posts, problems = read(tmp_path / "a.tsv", 'id\tcontent\n1\t"好"他說\n2\t"下雨\n3\t晴天')
    assert ([post.content for post in posts], problems) == (['"好"他說', '"下雨', "晴天"], [])


def test_a_bad_entry_or_a_cut_end_costs_no_other(tmp_path):
    entries = ",\n".join([GOOD.decode(), '{"content": oops}', GOOD.decode(), '{"content": "cu'])
    posts, (bad, cut) = read(tmp_path / "a.json", '{"articles": [' + entries)
    assert len(posts) == 2
    assert "entry 2" in bad and "cut off at entry 4" in cut


def test_a_list_is_read_through_a_window(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "HEAD_BYTES", 64)
    assert read(tmp_path / "a.json", json.dumps(ROWS * 50)) == (POSTS * 50, [])


def test_a_long_cell_and_an_escaped_emoji_are_whole(tmp_path):
    long = "雨" * (MAX_POST_CHARACTERS - 2)
    [post], _ = read(tmp_path / "a.csv", f"content\n{long}<U+0001F600><U+D83D><U+DE00>")
    assert post.content == long + "😀😀"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.jsonl.gz", gzip.compress(GOOD)[:-9], "damaged"),
        ("a.parquet", FORMS["pandas.parquet"][:-20], "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "not text, xlsx or Parquet"),
        ("a.txt", "雨" * (MAX_POST_CHARACTERS + 1), "200,000"),
        ("a.xlsx", FORMS["plain.xlsx"], "Save it as CSV"),
    ],
    ids=range(5),
)
def test_a_damaged_or_huge_file_is_refused(tmp_path, monkeypatch, name, data, cause):
    monkeypatch.setattr(binary_rows, "MAX_UNPACKED_BYTES", 1000)
    posts, [problem] = read(tmp_path / name, data)
    assert not posts and cause in problem


def test_any_table_is_read_by_its_own_names(tmp_path):
    book = openpyxl.Workbook()
    for row in (["評分"], ["Word", "Valence"], ["雨", 4.5], ["雪"]):
        book.active.append(row)
    book.save(path := tmp_path / "a.xlsx")
    expected = [{"Word": "雨", "Valence": 4.5}, {"Word": "雪", "Valence": None}]
    assert list(read_table(path, ["valence"])) == expected
    (path := tmp_path / "a.csv").write_text("a\tb\n1\t2\n1\t2\t3")
    with pytest.raises(MhlError, match=r"a\.csv, row 3"):
        list(read_table(path))


LETTERS = st.sampled_from('\n\t ,;|"\\{}[]<=-') | st.characters(exclude_categories=["Cc", "Cs"])
WRITERS = {
    "a.jsonl": lambda grid: lines(dict(zip(grid[0], row, strict=True)) for row in grid[1:]),
    "a.json": lambda grid: json.dumps([dict(zip(grid[0], row, strict=True)) for row in grid[1:]], indent=1),
    "a.csv": lambda grid: table(*grid),
    "b.csv": lambda grid: table(*grid, delimiter=";"),
    "a.tsv": lambda grid: table(*grid, delimiter="\t"),
}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(LETTERS).map("{}雨".format), max_size=4), st.sampled_from(list(WRITERS)))
def test_any_text_comes_back_as_it_was_written(tmp_path_factory, contents, name):
    contents = [content.removeprefix("'") for content in contents]
    data = WRITERS[name]([["content", "id"], *([content, 1] for content in contents)])
    posts, problems = read(tmp_path_factory.getbasetemp() / name, data)
    assert ([post.content for post in posts], problems) == (contents, [])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(list(FORMS)), st.integers(0), st.integers(0, 9), st.binary(max_size=4))
def test_no_damage_makes_it_crash(tmp_path_factory, name, place, length, patch):
    data = FORMS[name].encode() if isinstance(FORMS[name], str) else FORMS[name]
    place %= len(data)
    posts, problems = read(
        tmp_path_factory.getbasetemp() / name, data[:place] + patch + data[place + length :]
    )
    assert posts or problems
    json.dumps([[post.id, post.title, post.content] for post in posts], ensure_ascii=False).encode()
