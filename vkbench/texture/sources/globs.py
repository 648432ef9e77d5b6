"""The globs by which users pick pictures, in overrides and to leave them out."""

from fnmatch import fnmatchcase
from pathlib import PurePath


def matches_end(name: str | PurePath, glob: str) -> bool:
    """Whether the glob matches the end of the path, in whole names. One with no slash matches the last name alone."""
    path, glob = PurePath(name).as_posix().lower(), glob.lower().removeprefix("./").removeprefix("**/")
    path = path if "/" in glob else path.rpartition("/")[2]
    globs = {glob.replace("**/", ""), glob.replace("**/", "*/")}
    globs |= {each.replace("[", "[[]") for each in globs}  # A name with brackets matches itself.
    return any(fnmatchcase(path, start + each) for each in globs for start in ("", "*[/#]"))
