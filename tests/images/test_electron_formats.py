"""MRC files and TIA's series."""

import struct

import mrcfile
import numpy as np
import pytest

from lamella_ingest.errors import IngestError
from lamella_ingest.images.folder import find_images
from lamella_ingest.images.micrograph import read_micrograph

GREY = np.random.default_rng(0).integers(10, 220, (48, 64), dtype=np.uint8)
STACK = np.stack([GREY, 255 - GREY, GREY // 2]).astype(np.uint16)


def write_series(path, frames=STACK, step_m=2.5e-9, version=0x210, kind=0x4122):
    offset = "Q" if version == 0x220 else "I"
    axis = struct.pack("<ddi", 0, step_m, 0)
    elements = [2 * axis + struct.pack("<Hii", 2, *f.shape[::-1]) + f[::-1].tobytes() for f in frames]
    head = struct.pack(f"<HHHiiii{offset}i", 0x4949, 0x197, version, kind, 0x4152, 200, len(frames), 80, 0)
    starts = 400 + np.cumsum([0, *map(len, elements)])[:-1]
    offsets = struct.pack(f"<{len(frames)}{offset}", *starts)
    path.write_bytes((head.ljust(80, b"\0") + offsets).ljust(400, b"\0") + b"".join(elements))


def write_mrc(path, frames=STACK, angstroms=25.0):
    mrcfile.write(path, frames, voxel_size=angstroms)


def write_old_mrc(path):
    write_mrc(path)
    content = path.read_bytes()
    path.write_bytes(content[:208] + bytes(8) + content[216:])


def write_imod_bytes(path):
    write_mrc(path, STACK.astype(np.int8))
    content = path.read_bytes()
    path.write_bytes(content[:152] + b"IMOD" + content[156:])


WRITERS = {
    "a.ser": write_series,
    "wide.ser": lambda path: write_series(path, version=0x220),
    "a.mrc": write_mrc,
    "float.MRC": lambda path: write_mrc(path, STACK.astype(np.float32)),
    "big-endian.mrcs": lambda path: write_mrc(path, STACK.astype(">u2")),
    "unsigned.mrc": write_imod_bytes,
    "no-signature.mrc": write_old_mrc,
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_first_frame_is_read_with_its_pixel_size(name, tmp_path):
    WRITERS[name](tmp_path / name)
    read = read_micrograph(tmp_path / name)
    np.testing.assert_allclose(read.pixels * 255, GREY, atol=1e-3)
    assert (read.pixel_size_nm, read.pages) == (2.5, 3)


def test_placeholders_and_reciprocal_lengths_are_no_pixel_sizes(tmp_path):
    for number, step in enumerate([0, 1, 1e8]):
        write_series(ser := tmp_path / f"{number}.ser", step_m=step)
        write_mrc(mrc := tmp_path / f"{number}.mrc", angstroms=step if step <= 1 else step * 1e10)
        assert read_micrograph(ser).pixel_size_nm is read_micrograph(mrc).pixel_size_nm is None


@pytest.mark.parametrize("name", ["a.ser", "a.mrc"])
@pytest.mark.parametrize("length", [20, 500, 3000])
def test_a_cut_file_is_refused(name, length, tmp_path):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(IngestError, match="truncated or damaged"):
        read_micrograph(path)


def test_spectra_and_transforms_are_refused(tmp_path):
    write_series(tmp_path / "a.ser", kind=0x4120)
    write_mrc(tmp_path / "a.mrc", STACK.astype(np.complex64))
    for name, reason in [("a.ser", "holds spectra"), ("a.mrc", "not real numbers")]:
        with pytest.raises(IngestError, match=reason):
            read_micrograph(tmp_path / name)


def test_a_workspace_is_missed_only_without_its_series(tmp_path):
    write_series(tmp_path / "a_1.ser")
    for name in ("a.emi", "b.emi"):
        (tmp_path / name).write_bytes(b"JK")
    listing = find_images([tmp_path])
    assert ([f.id for f in listing.files], [s.path.name for s in listing.skipped]) == (["a_1.ser"], ["b.emi"])


@pytest.mark.parametrize(
    ("name", "size_nm", "pages"),
    [("stem_1.ser", 0.38435, 5), ("tem_1.ser", 6.28183, 1), ("haadf.mrc", 5.67913, 1)],
)
def test_instruments_own_files_agree_with_rosettasciio(name, size_nm, pages, real_data):
    read = read_micrograph(real_data / "vendor" / name)
    assert (read.pixel_size_nm, read.pages) == (pytest.approx(size_nm, abs=1e-5), pages)
