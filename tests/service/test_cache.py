"""The cache is never stale, and nothing that happens to it stops a program."""

import os
import random
import shutil
import time
from pathlib import Path

import pytest

import cruller
from cruller.service import cache as writer

pytestmark = pytest.mark.cpu_only
NO_COMPILER = {"CRULLER_PYTHON": "/nonexistent/python"}


def entries(cache):
    return {path.name: path.stat().st_ino for path in cache.glob("*.entry")}


def write_settled(path, text):
    """A file that changed within the clock's last tick is not trusted to stay as it is."""
    path.write_text(text)
    time.sleep(0.03)


def test_a_hit_starts_no_compiler_from_source_or_from_its_binary(host, tmp_path):
    code = f"""
source = "kernel void k(global int *p) {{ *p = 7; }}"
program = run.build(source)
print(run(program, np.zeros(1, np.int32))[0])
if "CRULLER_PYTHON" in os.environ:
    program = cl._cl._Program(run.context, run.context.devices, program.get_info(cl.program_info.BINARIES))
    program._build(options=b"")
    print(run(program, np.zeros(1, np.int32))[0], "{NO_COMPILER["CRULLER_PYTHON"]}" in failure("8"))
"""
    assert host(code) == "7"
    assert host(code, **NO_COMPILER) == "7\n7 True"


def test_a_changed_option_or_header_is_seen(value, cache, tmp_path, monkeypatch):
    assert [value("X", options=f"-DX={x}") for x in (1, 2, 1)] == [1, 2, 1]
    for name in ("first", "second", "here", "there"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "here")

    def included():
        results = []
        for _ in range(2):
            known = entries(cache)
            results.append(value("X", '#include "outer.h"', "-I ../first -I ../second"))
        assert results[0] == results[1] and entries(cache) == known
        return results[0]

    write_settled(tmp_path / "second/outer.h", '#include "inner.h"')
    write_settled(inner := tmp_path / "second/inner.h", "#define X 1")
    assert included() == 1
    before = inner.stat()
    write_settled(inner, "#define X 2")
    os.utime(inner, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.03)
    assert included() == 2
    write_settled(tmp_path / "first/outer.h", "#define X 3")
    assert included() == 3
    write_settled(tmp_path / "there/outer.h", "#define X 4")
    monkeypatch.chdir(tmp_path / "there")
    assert included() == 4


def test_a_header_that_is_only_asked_about_is_seen(value, cache, tmp_path):
    probe = f'#if __has_include("{tmp_path}/x.h")\n#define X 1\n#else\n#define X 0\n#endif'
    assert value("X", probe) == 0
    (tmp_path / "x.h").touch()
    assert value("X", probe) == 1


def test_a_changed_setting_is_a_miss(value, cache, monkeypatch):
    value("1")
    known = len(entries(cache))
    monkeypatch.setenv("CRULLER_VECTOR_WIDTH", "4")
    value("1")
    assert len(entries(cache)) > known


def test_a_changed_compiler_is_a_miss(host, tmp_path):
    package = shutil.copytree(Path(cruller.__file__).parent, tmp_path / "site/cruller")
    (tmp_path / "cruller.icd").write_text(f"{package}/libcruller.so\n")
    assert host("print(value('__CRULLER__'))", OCL_ICD_VENDORS=tmp_path) == "1"
    assert host("print(value('__CRULLER__'))", OCL_ICD_VENDORS=tmp_path, **NO_COMPILER) == "1"
    prelude = package / "frontend/prelude.py"
    prelude.write_text(prelude.read_text().replace("__CRULLER__=1", "__CRULLER__=2"))
    assert host("print(value('__CRULLER__'))", OCL_ICD_VENDORS=tmp_path) == "2"


def test_a_damaged_entry_is_a_miss(value, cache):
    generator = random.Random(4)
    assert value("11") == 11
    other = max(cache.glob("*.entry"), key=lambda path: path.stat().st_size).read_bytes()
    shutil.rmtree(cache)

    def flip(data):
        place = generator.randrange(len(data))
        return data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]

    for damage in (flip, flip, lambda data: data[:-1], lambda data: data[:9], lambda _: b"", lambda _: other, flip):
        assert value("12") == 12
        for path in cache.glob("*.entry"):
            data = path.read_bytes()
            path.unlink()  # it may be mapped
            path.write_bytes(damage(data))


@pytest.mark.parametrize("what", ["folder", "entries"])
def test_what_others_can_write_to_is_not_trusted(host, cache, what):
    assert host("print(value('3'))") == "3"
    assert cache.stat().st_mode & 0o777 == 0o700
    for path in [cache] if what == "folder" else cache.iterdir():
        path.chmod(0o777)
    assert "not available" in host("print(failure('3'))", **NO_COMPILER)
    assert writer.is_trusted(str(cache)) == (what != "folder")


def test_it_runs_without_a_cache(host, cache, tmp_path):
    (tmp_path / "file").touch()
    code = """
print(value("1"))
for folder in (os.environ["FILE"], os.environ["FILE"] + "/below", "/proc/self", "/" + "x" * 5000):
    os.environ["CRULLER_CACHE_DIR"] = folder
    print(value("2"))
"""
    assert host(code, CRULLER_CACHE_DIR=None, HOME=None, XDG_CACHE_HOME=None, FILE=tmp_path / "file") == "1\n2\n2\n2\n2"


def test_a_full_disk_leaves_no_draft(tmp_path):
    (tmp_path / "cruller.tally").symlink_to("/dev/full")
    assert not writer.store(str(tmp_path), bytes(32), b"entry")
    assert writer.contents(str(tmp_path)) == []


def test_processes_that_start_together_compile_once(start_host):
    hosts = [start_host("print('ready'); input(); print(value('9'))", CRULLER_LOG="1") for _ in range(5)]
    for each in hosts:
        each.stdout.readline()
    for each in hosts:
        print(file=each.stdin, flush=True)
    outputs, logs = zip(*(each.communicate() for each in hosts), strict=True)
    assert set(outputs) == {"9\n"}
    # One starts with the first context. Others may get the program and its code to make.
    assert 1 <= "".join(logs).count("starting the compiler") <= 3


def test_the_size_is_bounded_and_the_oldest_go_first(tmp_path, monkeypatch):
    monkeypatch.setenv("CRULLER_CACHE_MEGABYTES", "1")
    (tmp_path / "notes.entry").write_bytes(bytes(2 << 20))
    for index in range(200):
        assert writer.store(str(tmp_path), bytes([index]) * 32, bytes(20_000))
        os.utime(tmp_path / f"{bytes([index]).hex() * 16}.entry", (index, index))
        writer.trim(str(tmp_path))
        assert sum(each.size for each in writer.contents(str(tmp_path))) <= 1 << 20
    kept = sorted(each.last_use for each in writer.contents(str(tmp_path)))
    assert len(kept) > 40 and kept == list(range(200 - len(kept), 200))
    assert (tmp_path / "notes.entry").exists()
