"""Keys, pseudonyms and masks. Every address and number here is made up."""

import stat
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.errors import MhlError
from corpus.privacy import KEY_FILE, load_key, mask, pseudonym


def test_the_key_is_made_once_and_kept_private(tmp_path):
    home = tmp_path / "new" / "home"
    assert load_key(home) == load_key(home) != load_key(tmp_path)
    assert stat.S_IMODE((home / KEY_FILE).stat().st_mode) == 0o600


def test_processes_that_start_together_share_one_key(tmp_path):
    script = (
        "import sys, pathlib, corpus.privacy as privacy; input();"
        "print(privacy.load_key(pathlib.Path(sys.argv[1])).hex())"
    )
    command = [sys.executable, "-c", script, tmp_path]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(4)]
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    keys = {process.communicate()[0].decode().strip() for process in processes}
    assert keys == {load_key(tmp_path).hex()}


def test_a_damaged_key_is_reported_and_left_alone(tmp_path):
    (tmp_path / KEY_FILE).write_text("abc")
    with pytest.raises(MhlError, match="damaged"):
        load_key(tmp_path)
    assert (tmp_path / KEY_FILE).read_text() == "abc"


def test_a_pseudonym_depends_on_the_key_and_the_user_but_not_on_case():
    assert pseudonym(b"a", "Alice") == pseudonym(b"a", "alice")
    assert len({pseudonym(b"a", "alice"), pseudonym(b"b", "alice"), pseudonym(b"a", "bob")}) == 3
    assert pseudonym(b"a", "") == ""


def test_pseudonyms_stay_the_same_across_versions():
    assert pseudonym(b"key", "alice") == "76fb55e929c06b97"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("請寄a.b+c@mail.example.com.tw給我", "請寄[email]給我"),
        ("someone＠example.com、someone(at)example.com、someone小老鼠gmail", "[email]、[email]、[email]"),
        ("打0900123456或0900-123-456或0900 123 456", "打[phone]或[phone]或[phone]"),
        ("０９００１２３４５６、+886 900 123 456、09-0012-3456", "[phone]、[phone]、[phone]"),
        ("(02)2000-1234、02-20001234、049-2001234、04 2000 1234", "[phone]、[phone]、[phone]、[phone]"),
        ("TEL0900123456/0900123457", "TEL[phone]/[phone]"),
        ("1.0900123456", "1.[phone]"),
        ("LINE ID: sunnyday", "LINE ID: [id]"),
        ("加我line：sunny.day 謝謝", "加我line：[id] 謝謝"),
        ("我的賴是sunnyday，IG sunny_day，tg @sunnyday", "我的賴是[id]，IG [id]，tg [id]"),
        ("追蹤 @sunny_day", "追蹤 [id]"),
        ("https://line.me/ti/p/abc 和 instagram.com/sunny", "[link] 和 [link]"),
        ("來自203.0.113.7。2001:db8::1、203.0.113.*", "來自[ip]。[ip]、[ip]"),
        ("IP.203.0.113.7. 1.203.0.113.8", "IP.[ip]. 1.[ip]"),
        ("見https://www.ptt.cc/bbs/Test/M.1700000000.A.1F3.html這篇", "見[link]這篇"),
        ("#1AbCdE-_ (Test) 和 M.1700000000.A.1F3", "[link] (Test) 和 [link]"),
    ],
)
def test_what_leads_to_a_person_is_masked(text, masked):
    assert mask(text) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "安心專線1925、生命線 1995、張老師1980、0800-788-995、0800788995、(02)2505-9595",
        "每天 0.5mg，從 12.5-25-50-100 慢慢加，Lexapro 10mg x 2",
        "2024/09/12、09-12-2024、2024.09.12、20240912、09:30-10:30、0912-0915、0900-1200",
        "我用 LINE Pay 付錢，deadline: tomorrow，IG story，很依賴xanax2顆",
        "@@ @_@ @v@b >///< #MeToo2024 版本 1.2.3.4.5",
        "勝率 0.0912345678，訂單 20240912345678",
    ],
)
def test_helplines_doses_dates_and_everyday_words_are_kept(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "unit", ["a", "a.", "a@", "0", "09 ", "1.", "line ", "@a", "2000:", "ptt.", " ", "#1"]
)
def test_the_longest_repetitive_post_is_masked_to_its_end(unit):
    assert mask(unit * (200_000 // len(unit)) + "，0900123456").endswith("，[phone]")


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(), st.text())
def test_a_number_is_masked_whatever_surrounds_it(before, after):
    assert "0900123456" not in mask(f"{before}電話0900123456喔{after}")
