"""A plan as plain data, which is what `plan --json` prints and what an export's manifest holds."""

import msgspec


class PlannedTexture(msgspec.Struct, kw_only=True):
    path: str
    """The file, or `MODEL#NAME` for a picture inside a model."""
    role: str
    role_reason: str
    channels: str
    """The channels in use, such as `rgb`."""
    opacity: str | None
    """`blended` or `cut-out` if alpha hides the colour, which may then have been replaced where alpha is 0."""
    alpha_cutoff: float | None
    """The threshold of the alpha test whose coverage the mips keep."""
    guesses: list[str]
    """What was assumed of the picture, where nothing stated it."""
    format: str
    swizzle: str
    """For each channel of the picture, the stored channel that holds it, as in KTXswizzle."""
    width: int
    height: int
    levels: int
    original_width: int
    original_height: int
    bytes: int
    """The size of the blocks of every mip level, layer and face."""
    memory_bytes: int
    """What the target allocates for the texture. The budget holds this."""
    download_bytes: int
    """The size of its file. For KTX2 it is an estimate, unless the texture was exported."""
    quality: float
    """100 if nothing is lost, on about the scale of SSIMULACRA 2. The plan is chosen by it."""
    psnr_db: float
    psnr_peak: float
    """The peak value of the score: 1, or the span of a height map's values."""
    angular_error_deg: float | None
    estimated: bool
    """Whether the scores come from a sample of the blocks."""
    kept_exact: str | None
    """What the picture was taken for, if that kept it lossless."""
    weight: float
    ns_per_million_lookups: dict[str, float]
    """The format's measured time on each of the target's devices that has one."""
    notes: list[str]
    file: str | None = None
    """The exported file, if any."""


class SingleFormat(msgspec.Struct, kw_only=True):
    """The best plan with one format and one scale. HDR, exact and uncompressible textures keep what was planned."""

    layout: str
    half_size: bool
    total_bytes: int
    total_memory_bytes: int
    worst_psnr_db: float
    mean_psnr_db: float
    worst_quality: float
    mean_quality: float
    fits: bool
    plan_worst_quality: float
    """The worst quality in a plan whose budget is this format's memory."""
    plan_mean_quality: float


class WrittenModel(msgspec.Struct):
    path: str
    file: str
    """The copy that points at the exported textures."""


class Skipped(msgspec.Struct):
    path: str
    reason: str


class TexturePlan(msgspec.Struct, kw_only=True):
    fits: bool
    """Whether the plan keeps to the budget, every texture reaches the least scores, and no input was skipped."""
    total_bytes: int
    total_memory_bytes: int
    memory_source: str
    memory_by_gpu: dict[str, int]
    """The plan's memory on each GPU that stands for the target."""
    total_download_bytes: int
    budget_bytes: int | None
    min_psnr: float | None
    min_quality: float | None
    worst_quality: float
    mean_quality: float
    """A mean in which the poor textures count most, as they do in the choice."""
    worst_psnr_db: float
    mean_psnr_db: float
    """The score of the mean of the textures' squared errors."""
    targets: list[str]
    effort: str
    textures: list[PlannedTexture]
    models: list[WrittenModel] = []
    single_format: SingleFormat | None
    skipped: list[Skipped]
    """The inputs that cannot be read, or that no allowed format holds. The totals leave them out."""
    notes: list[str]
