"""MRC files (Cheng et al. 2015), which electron microscopes write for single images and for tilt series."""

import math
import struct
import warnings
from pathlib import Path

import mrcfile  # type: ignore[import-untyped]
import numpy as np

from lamella_ingest.images.decoded import Decoded, check_size, damaged

# Older instruments leave out the format's signature. The library reads their files, but warns.
warnings.filterwarnings("ignore", module="mrcfile")
_IMOD_STAMP, _IMOD_STAMP_OFFSET = 1146047817, 152


def decode_mrc(path: Path) -> Decoded:
    """The first section. The file is mapped, since a stack may have many gigabytes."""
    with mrcfile.mmap(path, permissive=True) as file:
        if file.data is None:
            raise damaged("its header does not describe its data")
        height, width = file.data.shape[-2:]
        check_size(width, height)
        first = np.array(file.data.reshape(-1, height, width)[0], file.data.dtype.newbyteorder("="))
        stamp, flags = struct.unpack_from("<ii", file.header.tobytes(), _IMOD_STAMP_OFFSET)
        if first.dtype == np.int8 and stamp == _IMOD_STAMP and not flags & 1:
            first = first.view(np.uint8)  # IMOD's bytes are unsigned unless this flag is set.
        angstroms = float(file.voxel_size.x)
        # Programs that know no pixel size write 1.
        size_nm = None if angstroms == 1 else angstroms / 10
        return Decoded(first, math.prod(file.data.shape[:-2]), stated_scale=("MRC header", size_nm))
