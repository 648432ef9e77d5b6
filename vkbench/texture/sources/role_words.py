"""The words in a picture's name that tell its role."""

import re

from vkbench.texture.roles import Role

CLEAR_WORDS: dict[Role, str] = {
    "colour": "albedo alb basecolor basecolour basemap color colour col diffuse diff dif emissive emission bc d "
    "specularglossiness specularsmoothness speculargloss specgloss",
    "normal": "normal normals normalmap normalgl normaldx norm nor nrm nrml nml nmap nm ddn ddna n",
    "data": "roughness metallic metalic mettalic mettallic metalness metallness occlusion ambientocclusion "
    "displacement glossiness smoothness heightmap maskmap splatmap weightmap blendmap controlmap flowmap "
    "orm orme aorm rma rmao mra mrao mro ao disp",
}
ROLE_BY_WORD = {word: role for role, known in CLEAR_WORDS.items() for word in known.split()}
# These words also name things, as in robot_arm or rusty_metal, so they count only if the content looks like data.
DOUBTFUL_DATA_WORDS = (
    "arm rough rgh metal met mask masks gloss smooth spec specular height hgt elevation dem depth displace parallax "
    "bump cavity curvature ambient occ thickness transmission opacity flow noise packed sdf msdf mr ms r m h"
)
# These words for a normal map have everyday meanings too, as in a button's normal state.
DOUBTFUL_NORMAL_WORDS = ("normal", "norm", "nm", "n")
# These words count only if the channels take turns, since a splat may also be a sprite of one.
WEIGHT_WORDS = ("splat", "weights", "control")
# A word of at least this length is also recognised at the end of a longer one, as in brickroughness.
SHORTEST_ENDING = 6
ENDINGS = [word for word in ROLE_BY_WORD if len(word) >= SHORTEST_ENDING]
# A short word other than ao counts only at the end of a name, apart from any size or variant that follows it.
LONGEST_SHORT_WORD = 2
TRAILING_WORD = re.compile(r"\d+k?|k|gl|dx|map|tex|texture|png|jpg|lod")
FORMAT_WORD = re.compile(r"(?<![a-z])bc[1-7]h?(?![0-9a-z])|(?<![0-9])[23]d(?![0-9a-z])", re.IGNORECASE)


def words_of(name: str) -> list[str]:
    """The words of a name, in lower case. Two that make a known word, as in MaskMap, are joined."""
    words: list[str] = []
    for word in map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+k?", FORMAT_WORD.sub("", name))):
        if words and words[-1] + word in ENDINGS:
            words[-1] += word
        elif word in ROLE_BY_WORD:
            words.append(word)
        else:
            words.append(next(filter(word.endswith, ENDINGS), word))
    return words


def last_words_first(stem: str) -> list[str]:
    """A file name's words from its end, without a trailing size or variant. A short word out of place is blank."""
    words = words_of(stem)
    while words[1:] and TRAILING_WORD.fullmatch(words[-1]):
        words.pop()
    if not words or (len(words) == 1 and len(words[0]) == 1):
        return []
    return [words[-1], *(word if len(word) > LONGEST_SHORT_WORD or word == "ao" else "" for word in words[-2::-1])]
