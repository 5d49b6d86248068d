"""The kinds of element that HTML's parsing rules and a browser's own style sheet tell apart."""

from mailfilter.mail.parsing.html.compiling import compiled_part
from mailfilter.mail.parsing.html.tables import look_up, table_of

(
    VOID,
    RAW,  # holds text up to its end tag, and no elements
    OF_HEAD,
    BLOCK,
    ENDS_PARAGRAPH,
    SPECIAL,  # the end tag of an inline element does not reach past it
    SCOPE,  # nor does any other
    FENCE,  # unclosed formatting neither enters nor leaves it
    FORMATTING,
    HEADING,
    ITEM,
    TABLE,
    SECTION,
    ROW,
    CELL,
    ONLY_TABLE_PARTS,  # anything else in it is moved in front of the table
    LEAVES_FOREIGN,
    HOLDS_HTML,  # in SVG or MathML
    FOREIGN,  # an element of SVG or MathML
    UNSHOWN,
    OWN_LOOK,
) = (1 << bit for bit in range(21))
TABLE_PART = TABLE | SECTION | ROW | CELL

_HEADINGS = "h1 h2 h3 h4 h5 h6"
_KINDS = table_of(
    {
        "area base basefont bgsound br col colgroup embed frame hr image img input keygen link"
        " meta param source track wbr": VOID,
        "iframe noembed noframes plaintext script style textarea title xmp": RAW,
        "base basefont bgsound link meta noframes noscript script style title": OF_HEAD,
        "address article aside blockquote center dd details dialog dir div dl dt fieldset"
        " figcaption figure footer form header hgroup hr li listing main menu nav ol p plaintext"
        f" pre search section summary ul xmp {_HEADINGS}": BLOCK | ENDS_PARAGRAPH | SPECIAL,
        "br caption legend option table tr": BLOCK,
        "button noscript tbody tfoot thead tr": SPECIAL,
        "select table": SPECIAL | SCOPE,
        "applet caption marquee object td template th": SPECIAL | SCOPE | FENCE,
        "a b big code em font i nobr s small strike strong tt u": FORMATTING,
        _HEADINGS: HEADING,
        "dd dt li": ITEM,
        "table": TABLE,
        "caption col colgroup tbody tfoot thead": SECTION,
        "tr": ROW,
        "td th": CELL,
        "table tbody tfoot thead tr": ONLY_TABLE_PARTS,
        "b big blockquote body br center code dd div dl dt em embed head hr i img li listing menu"
        " meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var"
        f" {_HEADINGS}": LEAVES_FOREIGN,
        "desc foreignobject mi mn mo ms mtext title": HOLDS_HTML,
        "math svg": FOREIGN,
        "audio datalist iframe meter noembed noframes progress rp script style template title"
        " video": UNSHOWN,
        "button details dialog listing mark pre select textarea": OWN_LOOK,
    }
)


@compiled_part
def kind_of(tag: int) -> int:
    return max(look_up(_KINDS, tag), 0)
