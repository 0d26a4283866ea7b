import pytest

from npusim.errors import InputError
from npusim.formats.documents import parse_json, read_text, read_yaml


def read_json(path):
    return parse_json(read_text(path), path)


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def refusal(read, path):
    with pytest.raises(InputError) as caught:
        read(path)
    assert "\n" not in str(caught.value)
    assert str(path) in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(write, encoding, end):
    assert read_yaml(write(f"name: 昇腾{end}cores: 8{end}".encode(encoding))) == {"name": "昇腾", "cores": 8}


def test_size_limit_is_exact(write):
    assert read_text(write("abcd"), 4) == "abcd"
    assert "limit of 3 bytes" in refusal(lambda path: read_text(path, 3), write("abcd"))


def test_files_that_are_not_text(write, tmp_path):
    assert "no such file" in refusal(read_text, tmp_path / "absent")
    assert "folder" in refusal(read_text, tmp_path)
    assert "zero bytes" in refusal(read_text, write("abc".encode("utf-16-le")))
    assert "workbook" in refusal(read_text, write(b"PK\x03\x04..."))


def test_yaml_numbers_mean_what_people_mean(write):
    data = read_yaml(write("[1e3, 1.5e3, 040, 048, 0x20, 196_608, 2024-13-45, '1e3']"))
    assert data == [1000.0, 1500.0, 40, 48, 32, 196608, "2024-13-45", "1e3"]


def test_yaml_aliases_and_merges(write):
    data = read_yaml(write("a: &a {x: 1, y: x}\nb: {<<: *a, x: 2}\n"))
    assert data == {"a": {"x": 1, "y": "x"}, "b": {"x": 2, "y": "x"}}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: 2\na: 3\n", ":3: the key 'a' is given twice (first on line 1)"),
        ("a:\n\tb: 1\n", ":2: this line is indented with a tab"),
        ("a: [1, 2\nb: 3\n", ":2: "),
        ("a: !!python/object/apply:os.getcwd []", "tags are not supported"),
        ("a: &a [*a]", "refers to itself"),
        ("a:\u00a01\nb: 2\n", "type a plain space or colon for '\\xa0'"),
        ("a: *b", "undefined alias"),
        ("a: 1\n---\na: 2\n", "single document"),
        ("a: \x07", "not valid YAML"),
        pytest.param("a: " + "9" * 5000, "not valid YAML", id="digits"),
        pytest.param("[" * 33 + "]" * 33, "limit of 32 levels", id="deep"),
        pytest.param("[" * 100_000, "nest", id="very deep"),
        pytest.param(LAUGHS, "limit of 100,000 values", id="aliases"),
    ],
)
def test_bad_yaml(write, text, cause):
    assert cause in refusal(read_yaml, write(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ('[{"a": 1', "ends too early"),
        ('[{"a": "b', "ends too early"),
        ("[1,\n2,]", "remove the comma"),
        ("[1, // one\n2]", "no comments"),
        ("{'a': 1}", "double quotes"),
        ('{"a": 1, "a": 2}', "'a' is given twice"),
        ("[1\n2]", ":2:1: not valid JSON"),
        pytest.param("[" + "9" * 5000 + "]", "digits", id="digits"),
        pytest.param("[" * 33 + "]" * 33, "limit of 32 levels", id="deep"),
        pytest.param("[" * 100_000, "limit of 32 levels", id="very deep"),
    ],
)
def test_bad_json(write, text, cause):
    assert cause in refusal(read_json, write(text))


def test_nesting_up_to_the_limit_is_read(write):
    path = write("[" * 32 + "]" * 32)
    assert str(read_json(path)) == str(read_yaml(path)) == path.read_text()
