"""Basis Universal in KTX 2, transcoded to the format that it is a subset of. Needs the `basis` extra."""

from dataclasses import replace
from itertools import product

import numpy as np

from vkbench.texture.containers.file import BadFileError, TextureFile
from vkbench.texture.containers.layouts import table_layout, texture_file
from vkbench.texture.formats import FORMATS
from vkbench.texture.storage import Storage

# This format has UASTC's block size.
UASTC = FORMATS["ASTC_4x4_UNORM"]


def read(data: memoryview, storage: Storage) -> TextureFile:
    try:
        import opengl_basisu
    except ImportError:
        raise BadFileError("it holds Basis Universal data, which needs: pip install 'vkbench[basis]'") from None
    try:
        file = opengl_basisu.open(bytes(data))
        if file.codec != opengl_basisu.Codec.ETC1S:
            target, layout = opengl_basisu.Target.ASTC_4x4, "ASTC_4x4"
        elif file.has_alpha:
            target, layout = opengl_basisu.Target.ETC2, "ETC2_R8G8B8A8"
        else:
            target, layout = opengl_basisu.Target.ETC1, "ETC2_R8G8B8"
        places = product(range(max(file.layers, 1)), range(file.faces))
        chains = [file.transcode_levels(target, face, layer) for layer, face in places]
    except opengl_basisu.BasisuError as error:
        raise BadFileError(f"its Basis Universal data cannot be read ({error})") from None
    images = [np.stack([image.data.reshape(-1) for image in level]) for level in zip(*chains, strict=True)]
    format = FORMATS[f"{layout}_{'SRGB' if file.srgb else 'UNORM'}"]
    stored_as = f"Basis {file.codec.name}"
    notes = (f"{stored_as} is transcoded to {format.name}",)
    read = texture_file(
        "KTX2", table_layout(format), file.width, file.height, images, file.layers, file.faces, 1, notes, storage
    )
    return replace(read, stored_as=stored_as)
