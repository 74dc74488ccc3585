import io
import re
import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import pytest
import xlsxwriter

from specwire.data.uploads.reading import read_upload
from specwire.data.uploads.remarks import REMARKS
from specwire.data.uploads.upload import MAX_UPLOAD_BYTES, UnreadableFileError, Upload

CLEAN = "站点,code,day,kg\n上海临港,007,2026-03-05,1250.5\n佛山南海,012,2026-04-02,980.25\n"
COLUMNS = [("站点", "text"), ("code", "text"), ("day", "date"), ("kg", "decimal")]
ROWS = [("上海临港", "007", "2026-03-05", 1250.5), ("佛山南海", "012", "2026-04-02", 980.25)]
GERMAN = "站点;code;day;kg\r\n上海临港;007;05.03.2026;1.250,5\r\n佛山南海;012;02.04.2026;980,25"


def read(content, language="en"):
    content = content.encode() if isinstance(content, str) else content
    [only] = read_upload(Upload("f", content), language)
    return only


def columns(found):
    return [(column.name, column.type) for column in found.table.columns]


def rows(found):
    return list(found.table.rows())


def said(found):
    return " ".join(remark.text("en") for remark in found.remarks)


def workbook(*sheets, edit=lambda book: None):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd"}) as book:
        for grid in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(grid):
                sheet.write_row(number, 0, row)
        edit(book)
    return content.getvalue()


GRID = [[name for name, _ in COLUMNS], *([a, b, date.fromisoformat(c), d] for a, b, c, d in ROWS)]
SAME = {
    "clean": (CLEAN, ""),
    "GBK": (CLEAN.encode("gbk"), "read as GB"),
    "UTF-8 with a mark": (CLEAN.encode("utf-8-sig"), ""),
    "UTF-16 with tabs": (CLEAN.replace(",", "\t").encode("utf-16"), ""),
    "decimal commas": (GERMAN, ""),
    "stated separator": ("sep=|\r\n" + CLEAN.replace(",", "|"), ""),
    "old Mac": (CLEAN.replace("\n", "\r"), ""),
    "empty rows and columns": ("\n" + CLEAN.replace("\n", ",,\n,,,,,\n\n"), ""),
    "codes as formulas": (CLEAN.replace("007", '="007"'), ""),
    "title": ("三月销量\n\n" + CLEAN, 'above the header: "三月销量"'),
    "details": ("Sales, March\nExported:,2026-04-03\n" + CLEAN, "Exported: 2026-04-03"),
    "total": (CLEAN + "合计,,,2230.75\n", "add up other rows were left out: 4"),
    "footnote": (CLEAN + "注：不含退款\n", 'below the table: "注：不含退款"'),
    "header again": (CLEAN.replace("佛山", "站点,code,day,kg\n佛山"), "repeat the header"),
    "workbook": (workbook(GRID), ""),
    "workbook with a title": (workbook([["Sales"], [], *([None, *row] for row in GRID)]), "Sales"),
    "workbook with a cover": (workbook([["Cover"]], [], GRID), "Sheet1 was not read"),
}


@pytest.mark.parametrize(("content", "words"), SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_table_and_says_what_it_left_out(content, words):
    found = read(content)
    assert (columns(found), rows(found)) == (COLUMNS, ROWS)
    assert words in said(found) if words else not found.remarks


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1.200;0,5\n35;2", [(1200, 0.5), (35, 2)]),
        ("a;b\n1,200;0,5", [(1.2, 0.5)]),
        ("a;b\n1.200;0.5", [(1.2, 0.5)]),
        ("a;b\n1.200.000;x", [(1200000, "x")]),
        ('a,b\n"1,200",1.250', [(1200, 1.25)]),
        ("a,b\n03/04/2026,25/04/2026", [("2026-04-03", "2026-04-25")]),
        ("a,b\n03/04/2026,04/25/2026", [("2026-03-04", "2026-04-25")]),
        (workbook([["a", "b"], ["1.200", "0,5"], [1.125, 2.5]]), [(1200, 0.5), (1.125, 2.5)]),
        ("name,price\nCafé,€3\n".encode("cp1252"), [("Café", 3)]),
        ("plate\n沪A1\n沪B2;沪C3\n沪D4\n沪E5\n", [("沪A1",), ("沪B2;沪C3",), ("沪D4",), ("沪E5",)]),
        ('a,b\n"two\nlines, one cell",1\nshort', [("two\nlines, one cell", 1), ("short", None)]),
        ("who,kg\na,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7", [("a", 1), ("b", 2), ("c", 4)]),
        ("who,kg\na,1\nb,2\n,3", [("a", 1), ("b", 2)]),
        ("who,kg\na,1\nb,2\n合计,3\n平均,1.5", [("a", 1), ("b", 2)]),
        ("who,kg\na,1\nb,2\nc,6\nAverage,3", [("a", 1), ("b", 2), ("c", 6)]),
        ("who,kg\na,1\nb,2\n,4", [("a", 1), ("b", 2), (None, 4)]),
        ("who,kg\na,1\nb,3\n,2", [("a", 1), ("b", 3), (None, 2)]),
        ("who,kg\na,1\n,1\n,2", [("a", 1), (None, 1), (None, 2)]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_values_are_read_by_the_habits_of_the_whole_file(content, expected):
    assert rows(read(content)) == expected


@pytest.mark.parametrize(
    ("content", "names", "size"),
    [
        (",2025,2026\na,1,2\nb,3,4", ["column_1", "2025", "2026"], 2),
        ("who,1,2,3\na,5,6,9", ["who", "1", "2", "3"], 1),
        ("who,,kg\na,x,1\nb,y,2", ["who", "column_2", "kg"], 2),
        ("who,,city\na,x,Leeds\nb,y,York", ["who", "column_2", "city"], 2),
        ("站点,销量,\n,计划,实际\na,1,2", ["站点", "销量 计划", "销量 实际"], 1),
        ("who,weight,n\n,kg,-\na,1,2", ["who", "weight (kg)", "n"], 1),
        ("a,A\n1,2", ["a", "A_2"], 1),
        ("a,5\nb,6", ["column_1", "column_2"], 2),
        ("1001\n1002", ["column_1"], 2),
        ("grade\nA\n1\n2", ["grade"], 3),
        ("who,kg", ["who", "kg"], 0),
    ],
)
def test_no_row_is_taken_for_the_header_or_the_header_for_a_row(content, names, size):
    found = read(content)
    assert ([name for name, _ in columns(found)], found.table.size) == (names, size)
    assert ("Row 2 was read as part of the header" in said(found)) == any(" " in n for n in names)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("day\n03/04/2026\n05/06/2026", '"03/04/2026" can be read as more than one date'),
        ("who,kg\na,1\n\nb,about 2\nc,3", 'kg stays text, since row 4 has "about 2"'),
        ("who,price\na,$1\nb,€2", "not all written in one way"),
        ("brand,kg\nShell,1\nTotal,5", "not sums of those above, were kept: 3"),
        ("date,kg\n46086,1\n46087,2", "may be Excel's dates"),
    ],
)
def test_what_is_doubtful_is_kept_as_it_is_and_named(content, words):
    found = read(content)
    assert words in said(found)
    assert found.table.size == len(content.replace("\n\n", "\n").splitlines()) - 1


def test_a_chinese_router_reads_big5_too():
    assert rows(read("站點,數量\n台北,3\n".encode("big5"), "zh")) == [("台北", 3)]


def test_a_chinese_routers_users_save_gbk_however_little_of_a_file_is_chinese():
    content = "plate,kg\n" + "A1,2\n" * 1000 + "沪A12345,3\n"
    assert rows(read(content.encode("gbk"), "zh"))[-1] == ("沪A12345", 3)


def test_columns_of_credentials_are_left_out():
    found = read("user,Password,密码,token,prompt_tokens\nann,hunter2,123456,3,4")
    assert rows(found) == [("ann", 3, 4)]
    assert said(found).endswith("left out: Password, 密码.")


def test_a_value_whose_row_names_a_credential_is_hidden():
    found = read("Setting Name,Setting Value\nhost,mail\nSMTP password,hunter2")
    assert rows(found) == [("host", "mail"), ("SMTP password", "[hidden]")]


def test_a_workbooks_cells_mean_what_its_user_sees():
    def edit(book):
        sheet = book.worksheets()[0]
        sheet.merge_range("A2:A3", "临港")
        for row in (1, 2):
            sheet.write(row, 1, 0.125, book.add_format({"num_format": "0.0%"}))
            sheet.write(row, 2, 7, book.add_format({"num_format": "000"}))
            sheet.write_formula(row, 3, "=0.1+0.2", None, 0.30000000000000004)
            sheet.write(row, 4, timedelta(hours=26), book.add_format({"num_format": "[h]:mm"}))
            sheet.write(row, 5, datetime.fromisoformat(f"2026-03-05T0{row - 1}:00"))
        book.worksheets()[2].hide()

    content = workbook([list("abcdef")], GRID, GRID, edit=edit)
    first, second = read_upload(Upload("f.xlsx", content), "en")
    times = ["2026-03-05T00:00:00", "2026-03-05T01:00:00"]
    assert rows(first) == [("临港", 12.5, "007", 0.3, "26:00:00", each) for each in times]
    assert (second.place, rows(second)) == ("f.xlsx (Sheet2)", ROWS)
    assert said(second) == "The hidden sheet Sheet3 was not read."


def never_calculated():
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["a"])
    book.active.append(["=1+1"])
    book.save(content)
    return content.getvalue()


def far_right(book):
    book.worksheets()[0].write_column("XFD1", ["x"] * 70)


def zipped(size):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(size))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: "", "no rows"),
        (lambda: "a;b\n1.200;x", 'column a, the mark in "1.200" may stand for decimals'),
        (lambda: "who,kg\na,1\nSmith, Jo,2", "Row 3 has more cells than the header"),
        (lambda: 'who,kg\n"a,1\nb,2', "quotation mark in row 2"),
        (lambda: "kg\n1,5\n2,5", "Row 2 has values where the columns' names should be"),
        (lambda: "who,kg\na,1\n\nCosts\nitem,yuan\nb,2", "second table seems to begin in row 4"),
        (lambda: b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a CSV or XLSX"),
        (lambda: workbook(GRID)[:-50], "or it is damaged"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "old .xls file, or has a password"),
        (never_calculated, "Sheet!A2 has no saved result"),
        (lambda: b"a" * (MAX_UPLOAD_BYTES + 1), "over the limit of 4,000,000 bytes"),
        (lambda: zipped(50_000_001), "Unpacked, it is over the limit"),
        (lambda: "a\n" * 50_002, "more than 50,000 rows"),
        (lambda: "a\n" * 55_001 + '"', "more than 50,000 rows"),  # without reading to the end
        (lambda: "a," * 1001, "more than 1,000 columns"),
        (lambda: workbook([], edit=far_right), "more than 1,000,000 cells"),
    ],
)
def test_a_file_that_is_ambiguous_or_too_large_is_refused_with_the_cause(content, words):
    with pytest.raises(UnreadableFileError, match=words):
        read(content())


def test_each_remark_has_the_same_blanks_in_both_languages():
    for english, chinese in REMARKS.values():
        blanks = [set(re.findall(r"{.*?}", text)) for text in (english, chinese)]
        assert blanks[0] == blanks[1]
