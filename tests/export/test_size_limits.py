"""Small files that unpack to a great deal are refused quickly, and large fits still open."""

import bz2
import gzip
import io
import json
import lzma
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pynnet as pn
from pynnet.io.r import rds
from pynnet.io.r.stream import NULL, Item, Kind, stream_bytes

BLOCK = 2**24
HEADER = stream_bytes(NULL)[:-4]
# It may take 1 GiB beyond its imports, and 15 seconds of the processor.
READER = """
import resource, sys, time
import pynnet as pn
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for kind, most in [
    (resource.RLIMIT_AS, used + 2**30), (resource.RLIMIT_CPU, int(time.process_time()) + 15)
]:
    resource.setrlimit(kind, (most, most))
try:
    (pn.from_r if sys.argv[1].endswith(".rds") else pn.load)(sys.argv[1])
except pn.PynnetError as error:
    print(error)
"""
capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def refusal(path):
    assert path.stat().st_size < 5e6
    command, root = [sys.executable, "-c", READER, path], Path(pn.__file__).parents[1]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout


def integers(*values):
    return struct.pack(f">{len(values)}i", *values)


def body(value):
    return stream_bytes(rds._built(value))[len(HEADER) :]


def compact(name, state):
    about = stream_bytes(Item(Kind.PAIRS, [("", Item(Kind.SYMBOL, name))]))[len(HEADER) :]
    return integers(Kind.COMPACT) + about + state + body(None)


def sequence(count):
    return compact("compact_intseq", body(np.array([count, 1.0, 1.0])))


def as_texts(numbers):
    return compact("deferred_string", integers(Kind.PAIRS) + numbers + body(None))


@pytest.fixture(scope="module")
def fit():
    return pn.nnet("O3 ~ temp", pn.datasets.load("ozone"), 1, decay=0.1, seed=1)


def r_file(fit, path, name, content):
    """Write a fit with these bytes in place of one part."""
    pn.to_r(fit, path)
    marked = rds.read_rds(path, None).with_items(**{name: "here"})
    path.write_bytes(HEADER + body(marked).replace(body("here"), content))
    return path


PARTS = {
    "sequence": ("wts", sequence(2e9)),
    "sequence_as_text": ("lev", as_texts(sequence(1e7))),
    "units": ("n", body(np.array([2e9, 1, 1]))),
}


@capped
@pytest.mark.parametrize("kind", PARTS)
def test_what_r_keeps_in_short_is_limited(kind, fit, tmp_path):
    assert "more than the limit" in refusal(r_file(fit, tmp_path / "fit.rds", *PARTS[kind]))


def test_a_long_sequence_that_is_not_needed_does_no_harm(fit, tmp_path):
    read = pn.from_r(r_file(fit, tmp_path / "fit.rds", "unused", sequence(2e9)))
    assert read.predict({"temp": [70]}).item() == pytest.approx(fit.predict({"temp": [70]}).item())


@capped
@pytest.mark.parametrize("packer", [gzip, bz2, lzma], ids=["gzip", "bzip2", "xz"])
def test_an_rds_file_of_4_gb_is_refused(packer, tmp_path):
    start = packer.compress(HEADER + integers(Kind.DOUBLE, 2**29))
    (tmp_path / "fit.rds").write_bytes(start + packer.compress(bytes(BLOCK)) * 256)
    assert "more than the limit" in refusal(tmp_path / "fit.rds")


@capped
def test_millions_of_small_objects_are_refused(tmp_path):
    content = HEADER + integers(Kind.LIST, BLOCK) + body(None) * BLOCK
    (tmp_path / "fit.rds").write_bytes(gzip.compress(content))
    assert "more than the limit" in refusal(tmp_path / "fit.rds")


def saved_with(fit, path, name, blocks, level=None):
    """Save a fit, with these blocks of bytes in place of one member."""
    pn.save(fit, path)
    with (
        zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as new,
    ):
        for other in set(old.namelist()) - {name}:
            new.writestr(zipfile.ZipInfo(other), old.read(other))
        with new.open(name, "w", force_zip64=True) as member:
            member.writelines(blocks)
    return path


def array_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


LONG_RANGE = {"type": "range", "parts": [0, 2 * 10**9, 1, None]}
MEMBERS = {
    "array": ("arrays/0.npy", [array_header((2**26,)), *[bytes(BLOCK)] * 32], "the limit"),
    "spaces": ("pynnet.json", [b" " * BLOCK] * 32, "the limit"),
    "values": ("fit.json", [b"[", b"[]," * BLOCK, b"[]]"], "the limit"),
    "range": ("fit.json", [json.dumps(LONG_RANGE).encode()], "the limit"),
    "no_columns": ("arrays/0.npy", [array_header((2**31, 0))], "the limit"),
    "false_shape": ("arrays/0.npy", [array_header((2**29,))], "an array of its shape"),
}


@capped
@pytest.mark.parametrize("kind", MEMBERS)
def test_a_saved_fit_that_unpacks_to_too_much_is_refused(kind, fit, tmp_path):
    name, blocks, message = MEMBERS[kind]
    assert message in refusal(saved_with(fit, tmp_path / "fit.pynnet", name, blocks))


@pytest.mark.parametrize(("write", "read"), [(pn.save, pn.load), (pn.to_r, pn.from_r)])
def test_max_size_sets_the_limit(write, read, fit, tmp_path):
    write(fit, tmp_path / "fit")
    with pytest.raises(pn.PynnetError, match="larger max_size"):
        read(tmp_path / "fit", max_size=1000)
    assert read(tmp_path / "fit", max_size=1e6).design.formula == fit.design.formula


def test_a_fit_that_packs_very_well_opens_as_any_release_wrote_it(tmp_path):
    labels = pd.Index(["a" * 2**20] * 300, dtype=object)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), labels, ["x", "y"])
    fit, path = pn.linear("y ~ x", rows), tmp_path / "fit.pynnet"
    pn.save(fit, path)
    assert np.array_equal(pn.load(path).fitted, fit.fitted)
    with zipfile.ZipFile(path) as archive:
        document = archive.read("fit.json")
    saved_with(fit, path, "fit.json", [document], level=1)  # as 0.1.0 and 0.2.0 always did
    assert len(document) > 2**28 > 100 * path.stat().st_size
    assert np.array_equal(pn.load(path).fitted, fit.fitted)
