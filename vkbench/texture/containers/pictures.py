"""Ordinary images: whatever Pillow reads, with imagecodecs for those that Pillow would cut to 8 bits."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BytesIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from vkbench.texture.containers.file import BadFileError, TextureFile, as_bytes, check_size, take, unpack
from vkbench.texture.containers.mapping import release, stream
from vkbench.texture.storage import straightened
from vkbench.texture.strips import bands
from vkbench.texture.texels import LARGEST_HALF, quantise

# The most texels that one byte can stand for: deflate's ratio at 1 bit per texel, and 1 bit for a block of 8x8.
DENSEST = {"PNG": 1032 * 8, "JPEG": 8 * 64}
# Pillow's pixels must be copied, which doubles the memory. A larger picture is decoded into place, if that can be done.
MOST_TEXELS_COPIED = 1 << 24
# The containers whose readers decode into the image that they are given, and leave it as it is.
DECODED_IN_PLACE = ("PNG", "JPEG", "TGA", "BMP", "TIFF")
# Pillow turns a TIFF image itself, and expects a plane for each channel of the array. Both tags are usually 1.
TIFF_LAYOUT_TAGS = (ExifTags.Base.Orientation, ExifTags.Base.PlanarConfiguration)
# For each of Pillow's modes, the one of the same layout in which it can share an array's memory.
SHARED_MODES = {"L": "L", "LA": "RGBA", "RGB": "RGBX", "RGBA": "RGBA"}
# For each value of the Orientation tag: whether rows and columns are exchanged, and then the step along each.
ORIENTATIONS = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
    5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip
PNG_SIGNATURE_BYTES, PNG_CHUNK_FRAME_BYTES, PNG_BIT_DEPTH_AT = 8, 12, 24
JPEG_END = re.compile(b"\xff\xd9")
JPEG2000_START, JPEG2000_BIT_DEPTH_AT = b"\xff\x4f\xff\x51", 42
AVIF_HIGH_BIT_DEPTH = 0x40
SGI_CHANNEL_BYTES_AT = 3
TGA_DESCRIPTOR_AT, TGA_ALPHA_BITS = 17, 0xF
TGA_FOOTER, TGA_ALPHA_MEANING_AT, TGA_STRAIGHT, TGA_PREMULTIPLIED = b"TRUEVISION-XFILE.\0", 494, 3, 4


def read_with_pillow(data: memoryview, as_stored: bool = False) -> TextureFile:
    with _opened(data) as image:
        container, mode = image.format or "image", image.mode
        check_size(*image.size)
        if container in DENSEST and image.width * image.height > DENSEST[container] * len(data):
            raise BadFileError(f"its header claims {image.width}x{image.height}, which {len(data):,} bytes cannot hold")
        _check_complete(image, data)
        release(data)
        frames, profile = getattr(image, "n_frames", 1), None if as_stored else image.info.get("icc_profile") or None
        pixels = _deep_pixels(image, data)
        if pixels is None and image.width * image.height > MOST_TEXELS_COPIED:
            pixels = _pixels_without_a_copy(image, as_stored)
        if pixels is None:
            if not as_stored:
                ImageOps.exif_transpose(image, in_place=True)
            # Ink has no meaning but colour, so its profile is applied at once.
            pixels = _pillow_pixels(_printed(image, profile) if mode == "CMYK" and profile else image)
    notes: tuple[str, ...] = ()
    if container == "TGA" and mode == "RGBA":
        pixels, notes = _with_declared_alpha(pixels, data)
    if _is_cut_to_8_bits(container, data):
        notes = (f"{container} is read at 8 bits; save it as PNG or TIFF to keep the rest",)
    file = picture_file(container, mode, pixels, frames)
    return replace(file, notes=file.notes + notes, icc_profile=None if mode in ("CMYK", "LAB") else profile)


def _printed(image: Image.Image, profile: bytes) -> Image.Image:
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError):
        return (
            ImageCms.profileToProfile(image, BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
            or image
        )
    return image


def _with_declared_alpha(pixels: np.ndarray, data: memoryview) -> tuple[np.ndarray, tuple[str, ...]]:
    """A TGA file's pixels, with the fourth channel read as its extension area says, or else its count of alpha bits."""
    meaning = TGA_STRAIGHT if data[TGA_DESCRIPTOR_AT] & TGA_ALPHA_BITS else 0
    if data[-len(TGA_FOOTER) :] == TGA_FOOTER:
        (area,) = unpack("<I", data, len(data) - len(TGA_FOOTER) - 8)
        meaning = data[area + TGA_ALPHA_MEANING_AT] if 0 < area < len(data) - TGA_ALPHA_MEANING_AT else meaning
    if meaning == TGA_PREMULTIPLIED:
        return with_straight_alpha(pixels), ("its colour is premultiplied by alpha",)
    if meaning == TGA_STRAIGHT or pixels[..., 3].min() == 255:
        return pixels, ()
    pixels[..., 3] = 255
    return pixels, ("its header declares no alpha, so its fourth channel is ignored",)


def with_straight_alpha(pixels: np.ndarray) -> np.ndarray:
    """Premultiplied pixels, straightened in place."""
    for rows in bands(*pixels.shape[:2]):
        pixels[rows] = quantise(straightened(pixels[rows], False), pixels.dtype)
    return pixels


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """A view of the pixels, turned as an Orientation tag says."""
    exchanged, down, across = ORIENTATIONS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if exchanged else pixels)[::down, ::across]


def picture_file(container: str, mode: str, pixels: np.ndarray, frames: int = 1) -> TextureFile:
    """Describes decoded pixels, with grey widened to RGB and only finite values."""
    notes: tuple[str, ...] = ()
    if pixels.dtype.kind == "f":
        pixels = pixels.astype(np.float32, copy=False)
        if not np.isfinite([pixels.min(), pixels.max()]).all():
            pixels = np.nan_to_num(pixels, posinf=LARGEST_HALF, neginf=-LARGEST_HALF)
            notes = (f"NaN was read as 0, and infinity as {LARGEST_HALF:g}",)
    height, width = pixels.shape[:2]
    pixels = pixels.reshape(height, width, -1)
    if pixels.shape[2] == 1:
        pixels = np.broadcast_to(pixels, (height, width, 3))
    elif pixels.shape[2] == 2:
        pixels = pixels.take([0, 0, 0, 1], axis=2)
    depth = "float" if pixels.dtype.kind == "f" else f"{8 * pixels.itemsize}-bit"
    return TextureFile(container, f"{depth} {mode}", width, height, pixels=pixels[..., :4], layers=frames, notes=notes)


@contextmanager
def _opened(data: memoryview) -> Iterator[Image.Image]:
    """An image under this package's size limit instead of Pillow's, with every failure a BadFileError."""
    pillow_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(stream(data)) as image:
            yield image
    except (BadFileError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise BadFileError(
            "it is not KTX, KTX2, DDS, ASTC, Radiance HDR, OpenEXR or an image that Pillow reads"
        ) from None
    except Exception as error:  # Pillow's many decoders raise nearly every built-in type on damaged data.
        raise BadFileError(f"the image is damaged or truncated ({error})") from None
    finally:
        Image.MAX_IMAGE_PIXELS = pillow_limit


def _check_complete(image: Image.Image, data: memoryview) -> None:
    """Finds the end of a PNG or JPEG. Their decoders would miss it only after decoding all that comes before."""
    if image.format == "PNG":
        offset, kind = PNG_SIGNATURE_BYTES, b""
        while kind != b"IEND":
            size, kind = unpack(">I4s", data, offset, "a PNG chunk")
            offset += PNG_CHUNK_FRAME_BYTES + size
    elif isinstance(image, JpegImageFile) and image.fp and not JPEG_END.search(data, image.fp.tell()):
        raise BadFileError("it is truncated: the JPEG data has no end")


def _deep_pixels(image: Image.Image, data: memoryview) -> np.ndarray | None:
    """The pixels of a colour image with more than 8 bits, or None for any other."""
    if image.format == "PNG" and data[PNG_BIT_DEPTH_AT] == 16:
        return imagecodecs.png_decode(as_bytes(data))
    if image.mode not in ("RGB", "RGBA", "LA"):
        return None
    if image.format == "JPEG2000" and (start := re.search(JPEG2000_START, data)):
        bits = data[start.start() + JPEG2000_BIT_DEPTH_AT] + 1
        if 8 < bits <= 16:
            return _to_16_bits(imagecodecs.jpeg2k_decode(as_bytes(data)), 2**bits - 1)
    if image.format == "PPM" and (header := re.match(rb"P6(?:(?:\s|#.*\n)+(\d+)){3}\s", data[:1024])):
        largest = int(header[1])
        if largest > 255:
            samples = np.frombuffer(take(data, header.end(), 6 * image.width * image.height, "the image"), ">u2")
            return _to_16_bits(samples.reshape(image.height, image.width, 3), largest)
    return None


def _pixels_without_a_copy(image: Image.Image, as_stored: bool) -> np.ndarray | None:
    """The pixels of an image that needs no conversion, which Pillow decodes into an array, or None for any other."""
    if image.format not in DECODED_IN_PLACE or image.mode not in SHARED_MODES or "transparency" in image.info:
        return None
    if image.format == "TIFF" and any(image.getexif().get(tag, 1) != 1 for tag in TIFF_LAYOUT_TAGS):
        return None
    mode = SHARED_MODES[image.mode]
    pixels = np.zeros((image.height, image.width, len(mode)), np.uint8)
    image.im = shared = Image.frombuffer(mode, image.size, pixels, "raw", mode, 0, 1).im
    image.load()
    if image.im is not shared:
        return None
    if mode == "RGBX":
        pixels[..., 3] = 255
    return pixels if as_stored else upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))


def _to_16_bits(samples: np.ndarray, largest: int) -> np.ndarray:
    table = np.rint(np.minimum(np.arange(65536) / largest, 1) * 65535).astype(np.uint16)
    return table[samples]


def _is_cut_to_8_bits(container: str, data: memoryview) -> bool:
    if container == "AVIF" and (config := re.search(rb"av1C..(.)", data, re.DOTALL)):
        return bool(config[1][0] & AVIF_HIGH_BIT_DEPTH)
    return container == "SGI" and data[SGI_CHANNEL_BYTES_AT] == 2


def _pillow_pixels(image: Image.Image) -> np.ndarray:
    if image.mode == "LAB":  # Pillow's conversion to RGBA would leave alpha 0.
        image = image.convert("RGB")
    if image.mode == "F":
        return np.asarray(image)
    if image.mode.startswith("I"):
        pixels = np.asarray(image)
        if pixels.min() < 0 or pixels.max() > 65535:
            return pixels.astype(np.float32)
        return pixels.astype(np.uint16, copy=False)
    # The image is converted in bands, because Pillow's export briefly holds two more copies of what it is given.
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    for rows in bands(image.height, image.width):
        pixels[rows] = image.crop((0, rows.start, image.width, rows.stop)).convert("RGBA")
    return pixels
