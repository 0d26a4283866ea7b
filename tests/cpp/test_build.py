"""The toolchain and its cache."""

import ctypes
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

from npusim import InputError
from npusim.frontends.cpp import build, cache, toolchain


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUSIM_CACHE_DIR", str(tmp_path / "缓存 cache"))
    return tmp_path / "缓存 cache" / "cpp"


@pytest.fixture
def compilations(monkeypatch):
    """The files that the compiler is run on."""
    subjects = []

    def counting(command, subject):
        subjects.extend([subject] if "clang" in command else [])
        return toolchain.run_tool(command, subject)

    monkeypatch.setattr(build, "run_tool", counting)
    return subjects


def library(source, flags=()):
    return ctypes.CDLL(str(build.link([build.compile_object(source, flags)], source.name)))


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_a_build_follows_contents_and_flags_and_not_times(tmp_path, own_cache, compilations):
    folder = tmp_path / "我的 算子 #1 $x"
    header = written(folder / "inc" / "值 v.h", "#define VALUE 1\n")
    source = written(folder / "a.cpp", '#include "值 v.h"\nextern "C" int f() { return VALUE + EXTRA; }\n')

    def result(extra=10):
        return library(source, build.user_flags([folder / "inc"], {"EXTRA": extra})).f()

    assert result() == 11
    os.utime(header, (0, 0))
    assert result() == 11 and compilations.count("a.cpp") == 1
    header.write_text("#define VALUE 2\n")
    os.utime(header, (0, 0))  # the same size and time
    assert result() == 12
    assert result(20) == 22
    written(folder / "值 v.h", "#define VALUE 3\n")  # found before the one in inc/
    assert result() == 13


def test_a_file_edited_while_it_is_compiled_is_compiled_again(tmp_path, own_cache, monkeypatch):
    source = written(tmp_path / "a.cpp", 'extern "C" int f() { return 1; }')

    def editing(command, subject):
        result = toolchain.run_tool(command, subject)
        source.write_text('extern "C" int f() { return 2; }')
        return result

    with monkeypatch.context() as patch:
        patch.setattr(build, "run_tool", editing)
        build.compile_object(source, [])
    assert library(source).f() == 2


def test_threads_and_processes_compile_a_file_once(tmp_path, own_cache, compilations):
    source = written(tmp_path / "a.cpp", "#include <cstdint>\nint64_t f() { return 1; }")
    script = "import sys, pathlib; from npusim.frontends.cpp import build; "
    script += "print(build.compile_object(pathlib.Path(sys.argv[1]), []).name)"
    other = subprocess.Popen([sys.executable, "-c", script, source], stdout=subprocess.PIPE, text=True)
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: build.compile_object(source, []).name, range(4)))
    assert results == {other.communicate()[0].strip()} and len(compilations) <= 1
    assert not list(own_cache.glob("*.tmp"))


def test_the_cache_is_private_and_drops_what_was_used_longest_ago(own_cache, monkeypatch):
    own_cache.mkdir(parents=True, mode=0o777)
    old, older, fresh = (build.generated("x.h", letter * 1000) for letter in "abc")
    assert stat.S_IMODE(own_cache.stat().st_mode) == 0o700
    os.utime(old, (200, 200))
    os.utime(older, (100, 100))
    monkeypatch.setattr(cache, "SIZE_LIMIT", 2500)
    cache.trim()
    assert [path.exists() for path in (older, old, fresh)] == [False, True, True]


def test_a_cache_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUSIM_CACHE_DIR", str(written(tmp_path / "file", "")))
    with pytest.raises(InputError, match=r"cannot keep C.. builds in .*NPUSIM_CACHE_DIR"):
        cache.folder()


def test_a_build_that_never_ends_meets_the_limit(tmp_path, own_cache, monkeypatch):
    os.mkfifo(tmp_path / "silent.h")
    monkeypatch.setattr(toolchain, "TIME_LIMIT", 0.3)
    with pytest.raises(InputError, match=r"building a.cpp took over 0.3 s"):
        build.compile_object(written(tmp_path / "a.cpp", '#include "silent.h"\n'), [])


def test_another_system_or_no_compiler_is_one_line(monkeypatch):
    uncached = toolchain.toolchain.__wrapped__
    monkeypatch.setattr(toolchain.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'npusim\[cpp\]'$"):
        uncached()
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(InputError, match=r"need Linux.*use WSL$"):
        uncached()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("int f() {\n return 1 }", r"a.cpp:2: expected ';' after return statement$"),
        ("int g();\nint f() { return g(); }", r"a.cpp:2: undefined symbol: g\(\)$"),
        ('#include "mine.h"', r"a.cpp:1: 'mine.h' file not found; if it is yours, name its folder with -I"),
        ('#include "atvoss/util/dag.h"', r"does not model the atvoss templates: the gap is ours$"),
        ('#include "graph/graph.h"', r"lacks this header of the toolkit: the gap is ours$"),
        (
            "namespace AscendC {}\nvoid f() { AscendC::Mmad(); }",
            r"a.cpp:2: .*Mmad is part of AscendC.*gap is ours$",
        ),
    ],
)
def test_an_error_is_one_line_at_the_users_line(tmp_path, own_cache, code, message):
    with pytest.raises(InputError, match=message) as caught:
        library(written(tmp_path / "a.cpp", code), ["-g"])
    assert "\n" not in str(caught.value)


def test_strings_streams_and_exceptions_work(tmp_path):
    code = """
    #include <sstream>
    #include <stdexcept>
    extern "C" int f() {
      std::ostringstream text;
      text << 1.5 << std::to_string(25);
      try { throw std::runtime_error(text.str()); }
      catch (const std::exception& error) { return std::string(error.what()) == "1.525"; }
    }"""
    assert library(written(tmp_path / "a.cpp", code)).f() == 1


@pytest.mark.parametrize(("cpp", "dtype"), [("_Float16", np.float16), ("__bf16", ml_dtypes.bfloat16)])
def test_scalar_conversions_round_as_numpy_does(tmp_path, cpp, dtype):
    code = f"""extern "C" void f(const float* wide, {cpp}* narrow, float* back, int count) {{
      for (int i = 0; i < count; ++i) {{ narrow[i] = wide[i]; back[i] = narrow[i]; }} }}"""
    convert = library(written(tmp_path / "a.cpp", code)).f
    tails = np.array([0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    wide = (np.arange(1 << 16, dtype=np.uint32)[:, None] << 16 | tails).ravel().view(np.float32)
    narrow, back = np.empty(wide.size, dtype), np.empty_like(wide)
    convert(*(ctypes.c_void_p(array.ctypes.data) for array in (wide, narrow, back)), wide.size)
    with np.errstate(all="ignore"):
        expected, numbers = wide.astype(dtype), ~np.isnan(wide)
    assert narrow[numbers].tobytes() == expected[numbers].tobytes() and np.isnan(back[~numbers]).all()
    assert back[numbers].tobytes() == expected[numbers].astype(np.float32).tobytes()
