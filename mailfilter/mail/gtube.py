"""GTUBE, the line that every spam filter takes for spam, so that an install can be tested."""

from mailfilter.mail.view import View

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def is_gtube(view: View) -> bool:
    return GTUBE in view.text
