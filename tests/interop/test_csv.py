"""CSV as people save it reads like the clean file, or is an error with its line and column."""

import io

import numpy as np
import pytest
import xarray as xr

NAN = np.nan
TABLE = [[1.5, -2.0], [30.25, 4.0]]


def read(nxa, text, picks="", *flags):
    (nxa.folder / "t.csv").write_bytes(text.encode())
    return np.load(io.BytesIO(nxa("run", "x", f"t.csv{picks}", *flags, "--to", "npy").stdout))


def assert_same(got, expected):
    np.testing.assert_array_equal(got, np.array(expected), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n30.25,4",
        "\ufeff1.5,-2\r\n30.25,4\r\n",
        "1.5,-2\r30.25,4\r",
        "1,5;-2\n30,25;4\n",
        "1.5;-2\n30.25;4\n",
        "1,5\t-2\n30,25\t4\n",
        "1.5|-2\n30.25|4\n",
        "Run 5, day 2\n\n1,5|-2\n30,25|4\n",
        "| a | b |\n|---|---|\n| 1.5 | -2 |\n| 30.25 | 4 |\n",
        "a|x,b|y\n1.5,-2\n30.25,4\n",
        "  1.5   -2 \n\t30.25 4\n",
        "1,5 -2\n30,25 4\n",
        '"1.5","-2"\n"30.25", "4" \n',
        '"1,5",-2\n"30,25",4\n',
        "+1.5 , \u22122\n3.025D+01 , 4e0\n",
        "1.5,-2,\n30.25,4,\n",
        ",a,b,\n,1.5,-2,\n,30.25,4,\n",
        "# made by hand\n\n1.5,-2\n  \n# 7,8\n30.25,4\n\n",
        "a,b\n,\n1.5,-2\n30.25,4\n,\n",
        'Run 5\n\n"a, b","c\n""d"""\nm,s\n1.5,-2\n30.25,4\n',
        "sep=;\nMessung, Tag 2;\nWeg;Zeit\n1,5;-2\n30,25;4\n",
        "Operator,Ann\nRate,50\nGain,1,2\na,b\n1.5,-2\n30.25,4\n",
        "Results of run 5\nTime (s)  Speed (m/s)\n--------  ------\n1.5  -2\n30.25  4\n",
    ],
)
def test_each_spelling_gives_the_clean_table(nxa, text):
    assert_same(read(nxa, text), TABLE)
    piped = nxa("run", "x", "--to", "npy", stdin=text.encode()).stdout
    assert_same(np.load(io.BytesIO(piped)), TABLE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,234\n5,678\n", [[1, 234], [5, 678]]),
        ("1,234;5,678\n", [[1.234, 5.678]]),
        ("1.234;0.678\n", [[1.234, 0.678]]),
        ("my value\n1\n9007199254740993\n", [1, 9007199254740993]),
        ("7", [7]),
        ('Title\n""\nrain\n1\n2\n', [1, 2]),
        ('1\n""\n3\n', [1, NAN, 3]),
        ("1,,NA\n#N/A,nan,-Inf\n", [[1, NAN, NAN], [NAN, NAN, -np.inf]]),
        ("1\t\t3\n\t5\t6\n", [[1, NAN, 3], [NAN, 5, 6]]),
        (",2,\n1,2,\n1,2,3\n", [[NAN, 2, NAN], [1, 2, NAN], [1, 2, 3]]),
        ("a,b\n1,\n2,\n", [[1, NAN], [2, NAN]]),
        ("NA,NA\n1,2\n", [[NAN, NAN], [1, 2]]),
        ("100000000000000000000\n1e-999\n", [1e20, 0.0]),
        ('"1,234.5"\n7\n"-2,000"\n', [1234.5, 7, -2000]),
        ('1,"2,345"\n3,"4,000,000"\n', [[1, 2345], [3, 4000000]]),
        ('0.5,"2,345"\n', [[0.5, 2345]]),
        ("1.234;0,5\n7;1.200,25\n", [[1234, 0.5], [7, 1200.25]]),
        ("1,200.25\n2,300.5\n", [[1, 200.25], [2, 300.5]]),
        ("rain\n\n1\r\r\n# dry\r\n2\n\n\n", [1, 2]),
    ],
)
def test_dtype_shape_and_missing_values(nxa, text, expected):
    assert_same(read(nxa, text), expected)


@pytest.mark.parametrize(
    ("text", "picks", "expected"),
    [
        ('name,age,size\nBo,,2\n"Li,\nJr",4,5\n', ":size,age", [[2, NAN], [5, 4]]),
        ("name,age\nBo,\nLi,4\n", ":age", [NAN, 4]),
        ("Sales\nland;2020;2021\nPeru;1,5;2\n", ":2020", [1.5]),
        ("day,v\n5 Jan 2020 10:00,3\n6 Jan 2020 10:00,4\n", ":v", [3, 4]),
        ("t,v\ns,m/s\n1,2\n", ":v,v", [[2, 2]]),
        ('"a,b",m/s\n1,2\n', ":a,b", [1]),
        ("name|v\nLi, Jr|1,5\nBo|2\n", ":v", [1.5, 2]),
        ("id,v\ngi|12|9,400\ngi|13|8,25\n", ":v", [400, 25]),
        ("pos,gt,depth\n100,0|1,35\n200,1|1,41\n", ":depth", [35, 41]),
        ("id,tags,v\n1,3;4,7\n2,1;2,8\n", ":v", [7, 8]),
        ("tags\tv\n3|4|5|6\t7\n1|2|3|4\t8\n", ":v", [7, 8]),
        ("T, K;p, hPa\n1,5;2,5\n", ":p, hPa", [2.5]),
        ("Site,Area,Cost\nN,1,2\n", ":cost,AREA", [[2, 1]]),
        ("t,T\n1,2\n", ":T", [2]),
        ("t,n,v\ns,,1/s\n1,2,3\n", ":v,n", [[3, 2]]),
        ("site,share,v\n,%,kg\nN,1,2\n,,\nS,3,4\n", ":share", [1, 3]),
        ("# x y\n1 2\n3 4\n", ":y", [2, 4]),
    ],
)
def test_columns_are_picked_by_name(nxa, text, picks, expected):
    assert_same(read(nxa, text, picks), expected)


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("1,2\r\n\r\n3\r\n", "", "line 3, column 2: the row has 1 cell"),
        ("1,2\n3,4,5\n", "", "line 2, column 3: the row has 3 cells"),
        ("pos,gt,depth\n100,0|1,35\n200,1|1,41\n", "", "line 2, column 2"),
        ("id,tags,v\n1,3;4,7\n2,1;2,8\n", "", "line 2, column 2"),
        ("1,x\n3,4\n", "", "line 1, column 2: 'x' is not a number"),
        ("x,1\n3,4\n", "", "line 1, column 1: 'x' is not a number"),
        ("1.5x\n2\n", "", "line 1, column 1: '1.5x' is not"),
        ("a,b\nNone,None\n1,2\n", "", "line 2, column 1: 'None' is not a number"),
        ("a,b\nm,s\nNA,-\n1,2\n", "", "line 3, column 2: '-' is not a number"),
        ("1,2\nTotal,\n", "", "line 2, column 1: 'Total' is not"),
        ("1,2\n#DIV/0!,4\n", "", "line 2, column 1: '#DIV/0!' is not"),
        ('"1,23.5"\n7\n', "", "line 1, column 1: '1,23.5' is not a number; write it without"),
        ('"1,234.5"\n"7,5"\n', "", "line 2, column 1: '7,5' is ambiguous"),
        ("0.5\n1.5\n-9007199254740993\n", "", "float64 would change '-9007199254740993'"),
        ("99999999999999999999\n1e-999\n", "", "float64 would change"),
        ("rain\r\n1\r\n\r\n3\r\n", "", "line 3, column 1: the empty line"),
        ("a,b\n1.5,-2\n,\n30.25,4\n", "", "line 3, column 1: the row of empty cells"),
        ("name,v\nBo,None\nLi,2\n", ":v", "line 2, column 2: 'None' is not a number"),
        ("Ab,aB\n1,2\n", ":ab", "may be the column 'Ab' or 'aB'"),
        ("rain\n\uff11\n2\n", "", "line 2, column 1"),
        ("1\n2\n", " --skip-rows=2", "--skip-rows takes -2 to 1"),
        ("1\t1 234\n2\t5 678\n", "", "line 1, column 2: '1 234' is not"),
        ('1,"2,345"\n', "", "line 1, column 2: '2,345' is ambiguous"),
        ("1;2.345\n", "", "line 1, column 2: '2.345' is ambiguous"),
        ("1,5;2\n3;4.25\n", "", "line 2, column 2: '4.25' is ambiguous"),
        ("Wert\n1,5\n2,25\n", "", "line 2, column 1: '1,5' is ambiguous"),
        ("a,b\n1,5,2,5\n", "", "line 2, column 3: the row has 4 cells, but the header has 2"),
        ("# a,b\n1\n2,3\n4,5\n", ":b", "the row has 1 cell, but the header has 2"),
        ("title\n# a,b\n1\n2,3\n4,5\n", ":b", "the row has 1 cell, but the header has 2"),
        ('a,b\n1,"x\n2,y\n', ":a", "line 2, column 2: the quote is never closed"),
        ("1\n9223372036854775808\n", "", "line 2, column 1: int64 cannot hold"),
        ("1\n1e999\n", "", "line 2, column 1: float64 cannot hold '1e999'"),
        ("1,256\n", " --dtype uint8", "line 1, column 2: uint8 cannot hold '256'"),
        ("1.0,1.5\n", " --dtype int32", "line 1, column 2: int32 cannot hold '1.5'"),
        ("1,,3\n", " --dtype int32", "line 1, column 2: int32 cannot hold an empty cell"),
        ("TRUE,2\n1,0\n", " --dtype bool", "line 1, column 2: bool cannot hold '2'"),
        ("speed,t\n1,2\n", ":sped", "no column 'sped' (it has speed, t); did you mean 'speed'?"),
        ("1,2\n3,4\n", ":1", "it has no header"),
        ("a,a\n1,2\n", ":a", "several columns are named 'a'"),
        ("a,b\n", "", "it holds no numbers"),
        ("a,b\n", ":a", "it holds no numbers"),
        ("1|2\n3|x\n", "", "line 2, column 2: 'x' is not a number"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(nxa, text, words, message):
    (nxa.folder / "t.csv").write_bytes(text.encode())
    assert message in nxa.error("show", *f"t.csv{words}".split())


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        (",0,1\n0,7,8\n", True),
        ("0,1\n0.5,1.0\n", True),
        ("0,1\n2,3\n", False),
        (",0,1\n,2,3\n", False),
        ("a,b\n0,1\n0.5,1.5\n", False),
        ("Na,Nd\n0.5,1.5\n", False),
    ],
)
def test_pandas_column_numbers_are_no_data(nxa, text, refused):
    (nxa.folder / "t.csv").write_text(text)
    said = nxa("show", "t.csv", status=2 if refused else 0).stderr
    assert (b"--skip-rows=0" in said) == refused
    if refused:
        assert len(nxa.array("t.csv", "--skip-rows=0")) == 1


@pytest.mark.parametrize(
    ("rows", "row", "expected"),
    [
        ("1,Bo,2\n,TOTAL:,2\n\n# end\n", -1, [2]),
        ("1,Bo,2\nSum,,2\n", -1, [2]),
        ("1,Bo,2\nSubtotal,,2\n2,Li,3\n3,Al,4\n", 1, [2, 3, 4]),
        ("Total,Bo,2\n1,Li,2\n", None, [2, 2]),
        ("1,total,2\n", None, [2]),
    ],
)
def test_a_row_of_totals_is_no_data(nxa, rows, row, expected):
    flags = [] if row is None else [f"--skip-rows={row}"]
    assert_same(read(nxa, "id,name,v\n" + rows, ":v", *flags), expected)
    if flags:
        assert flags[0] in nxa.error("show", "t.csv:v")


def test_skipped_rows_may_hold_anything(nxa):
    text = "v\n" + "".join(f"{n}\n" for n in range(100_000)) + "\nSource: a, b\n"
    got = read(nxa, text, "", "--skip-rows", "-1,0", "--skip-rows=70000")
    assert_same(got, np.delete(np.arange(100_000), [0, 70_000]))
    np.save(nxa.folder / "a.npy", got)
    assert "only to CSV" in nxa.error("show", "a.npy", "--skip-rows=0")


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_an_empty_line_is_found_where_two_tasks_meet(nxa, end):
    line = f"1{end}"
    for rows in range(2**18 // len(line) - 1, 2**18 // len(line) + 2):
        assert len(read(nxa, line * (rows + 9))) == rows + 9
        (nxa.folder / "t.csv").write_bytes((line * rows + end + line).encode())
        assert f"line {rows + 1}, column 1: the empty line" in nxa.error("info", "t.csv")


def test_a_first_row_of_booleans_is_no_header(nxa):
    expected = [[True, False], [False, True]]
    assert_same(read(nxa, "a,b\nTRUE,false\n0,True\n", "", "--dtype", "bool"), expected)


def test_a_large_file_is_read_in_order_on_many_threads(nxa):
    array = np.random.default_rng(1).integers(-(10**9), 10**9, (60_000, 2))
    rows = [f'{a},"note\r\n{a},""{b}""",{b}\r\n' for a, b in array.tolist()]
    text = "a,note,b\r\n" + "".join(rows)
    assert_same(read(nxa, text, ":a,b", "--threads", 4), array)
    assert_same(read(nxa, text + "0.5,,-0", ":a,b", "--threads", 4), [*array, [0.5, -0.0]])

    rows[30_000] = rows[50_000] = "1,,?\r\n"
    (nxa.folder / "t.csv").write_bytes(("a,note,b\r\n" + "".join(rows)).encode())
    assert "line 60002, column 3" in nxa.error("show", "t.csv:a,b", "--threads", 4)


def test_rows_may_be_longer_than_a_task(nxa):
    array = np.random.default_rng(2).normal(size=(3, 40_000))
    np.savetxt(nxa.folder / "wide.txt", array)
    assert_same(np.load(io.BytesIO(nxa("run", "x", "wide.txt", "--to", "npy").stdout)), array)


def test_a_table_with_text_is_listed_by_its_columns(nxa):
    rows = [f'"Car, no. {n}",{n},{n},{"NA" if n else 1},{n}' for n in range(30_000)]
    rows[-1] = 'Last,7,0.5,1,"see notes"'
    (nxa.folder / "t.csv").write_text("model,doors,m/s,year,rank\n" + "\n".join(rows))
    report = nxa.info("t.csv")
    assert [column["name"] for column in report["unsupported"]] == ["model", "rank"]
    listed = {each["name"]: (each["dtype"], each["shape"]) for each in report["arrays"]}
    assert sorted(listed) == ["doors", "m/s", "year"]
    for name, (dtype, shape) in listed.items():
        column = nxa.array(f"t.csv:{name}")
        assert (column.dtype, list(column.shape)) == (dtype, shape)
    assert "pick the others by name" in nxa.error("run", "sum", "t.csv")


def test_years_above_the_index_of_pandas_are_no_data(nxa):
    (nxa.folder / "t.csv").write_text(",2019,2020\n0,1.5,2.5\n1,4.5,5.5\n")
    assert "--skip-rows=0" in nxa.error("show", "t.csv")
    (nxa.folder / "t.csv").write_text(",2,3\n4,5,6\n7,8,9\n")
    assert nxa.array("t.csv").shape == (3, 3)


@pytest.mark.parametrize("join", ["--cat", "--stack"])
def test_tables_with_their_columns_in_another_order_are_not_joined(nxa, join):
    for name, text in {"a": "1,2\n", "b": "u,v\n1,2\n", "c": "V,U\n4,3\n"}.items():
        (nxa.folder / f"{name}.csv").write_text(text)
    said = nxa.error("run", "x", join, "a.csv", "b.csv", "c.csv")
    assert "c.csv: 'U' is its column 2, but column 1" in said
    assert nxa.array("b.csv:u,v", "c.csv:u,v", join).ravel().tolist() == [1, 2, 3, 4]
    assert nxa.array("b.csv", "c.csv", "--cat", "--axis=1").tolist() == [[1, 2, 4, 3]]


@pytest.mark.parametrize(
    "words", [["convert", "t.csv", "t.csv"], ["run", "x + 0", "t.csv", "-o", "t.csv"]]
)
def test_the_only_copy_of_a_header_is_not_lost(nxa, words):
    path = nxa.folder / "t.csv"
    path.write_text("u,v\n1,2\n")
    assert "would lose the header" in nxa.error(*words, "-O")
    assert path.read_text() == "u,v\n1,2\n"
    nxa(*words, "-O", "--allow-loss")
    nxa(*words, "-O", "--strict")
    assert path.read_text() == "1,2\n"


@pytest.mark.parametrize(
    "row",
    [f"2020-01-01,{word}" for word in ("T", "mm", "broken", "k.A.")]
    + [f"East,{flag}" for flag in ("T", "M", "x", "NR", "tr", "Trace", "--", "***")]
    + [f"East,{remark}" for remark in ("broken", "No data", "lost")],
)
def test_a_first_row_with_a_flag_is_no_row_of_units(nxa, row):
    label = "2020-01-02" if row[0].isdigit() else "West"
    (nxa.folder / "t.csv").write_text(f"where,rain\n{row}\n{label},3\n")
    said = nxa.error("show", "t.csv:rain")
    assert f"line 2, column 2: '{row.split(',')[1]}' is not a number" in said
    assert_same(read(nxa, f"where,rain\n{row}\n{label},3\n", ":rain", "--skip-rows", 0), [3])


@pytest.mark.parametrize("units", ["--,:--,---", "UTC,mm,T", "yyyy-mm-dd,mm,M", ",mm,1/s"])
def test_units_above_dates_are_passed_over(nxa, units):
    assert_same(read(nxa, f"day,rain,other\n{units}\n2020-01-02,3,4\n", ":rain"), [3])


@pytest.mark.parametrize("units", ["name,mm", "text,degC", ",meters", "Units,count", "(-),kelvin"])
def test_units_above_labels_are_passed_over(nxa, units):
    assert_same(read(nxa, f"where,rain\n{units}\nWest,3\n", ":rain"), [3])


@pytest.mark.parametrize("label", ["#12", "#ff0000"])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_label_that_starts_as_a_comment_is_not_skipped(nxa, label, place):
    def table(row):
        rows = ["red,1", "blue,1"]
        rows.insert(place, row)
        return "\n".join(["name,n", *rows])

    (nxa.folder / "t.csv").write_text(table(f"{label},1"))
    assert f"line {place + 2}, column 1: '{label}' may be a label" in nxa.error("show", "t.csv:n")
    assert_same(read(nxa, table(f'"{label}",1'), ":n"), [1, 1, 1])
    for comment in (f"# {label[1:]},1", "#green,1", f"{label},checked"):
        assert_same(read(nxa, table(comment), ":n"), [1, 1])


def test_a_table_whose_labels_start_as_comments_reads_back(nxa):
    labels = ["#1", "#two", "A"]
    xr.Dataset({"p": ("station", [1, 2, 3])}, {"station": labels}).to_netcdf(nxa.folder / "s.nc")
    nxa("run", "x", "s.nc", "--table", "-o", "s.csv")
    assert_same(nxa.array("s.csv:p"), [1, 2, 3])
