import math
from collections.abc import Sequence

from lims.errors import InputError
from lims.i18n import gettext as _

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
# Judging the text as one chunk keeps a few Chinese labels among many numbers from being missed.
LONGEST_CHUNK = 2**18


def decode_text(content: bytes, name: str, also_encodings: Sequence[str] = ()) -> str:
    from charset_normalizer import from_bytes

    chunk_size, encodings = min(len(content), LONGEST_CHUNK), [*ENCODINGS, *also_encodings]
    # With a threshold, the library takes a species repeated among numbers for garbled text.
    matches = from_bytes(content, steps=1, chunk_size=chunk_size, threshold=math.inf, cp_isolation=encodings)
    # They come best first, but ° and é in UTF-8 also spell Chinese, while little else is valid UTF-8 by chance.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None:
        raise InputError(_("%(file)s is not text in a known encoding. Save it as CSV UTF-8.") % {"file": name})
    return str(match)
