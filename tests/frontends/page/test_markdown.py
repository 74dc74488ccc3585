"""Markdown as the page gets it, whole and while it streams."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from specwire.frontends.literals import masks_in
from specwire.frontends.page.markdown import nodes_of, parse
from specwire.frontends.page.prose import Prose


def outline(nodes):
    """Elements as tag(content)."""
    return "".join(
        ")" if node is None else node if isinstance(node, str) else f"{' '.join(words(node))}("
        for node in nodes
    )


def words(node):
    return [node[0], *(node[1].values() if node[1:] else ())]


def streamed(pieces, *, to_the_end, masks=()):
    prose, nodes, updates = Prose(masks), [], []
    for piece in pieces:
        prose.add(piece)
        updates.append(prose.update(is_whole=False))
    if to_the_end:
        updates.append(prose.update(is_whole=True))
    updates = list(filter(None, updates))
    for update in updates:
        nodes[update["keep"] :] = update["nodes"]
    assert "".join(update["text"] for update in updates) == "".join(pieces)
    return nodes, updates


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("共有**12个（含在建）**站点", "p(共有strong(12个（含在建）)站点)"),
        (
            "**注意：**库存低，占**12%**的是**“安亭”**站",
            "p(strong(注意：)库存低，占strong(12%)的是strong(“安亭”)站)",
        ),
        ("张**、李**，138****5678 和 139****1234", "p(张**、李**，138****5678 和 139****1234)"),
        ("2*3*4 and stock_kg_total", "p(2*3*4 and stock_kg_total)"),
        ("**1234、**5678", "p(**1234、**5678)"),
        ("*a* _b_ ***c*** **12**kg", "p(em(a) em(b) em(strong(c)) strong(12)kg)"),
        ("**沪A***12**、**138****5678**", "p(strong(沪A***12)、strong(138****5678))"),
        (r"速率$v_1$是\(x\)", "p(速率math(msub(mi(v)mn(1)))是math(mi(x)))"),
        (r"$$\frac{a}{2}$$", "p(math block(mfrac(mi(a)mn(2))))"),
        ("So\n\\[\na\n+ b\n\\]", "p(So)math block(mi(a)mo(+)mi(b))"),
        ("```math\na\n```", "math block(mi(a))"),
        (r"$\text{a_b<c} 5% x$", "p(math(mtext(a_b<c)mn(5)mi(%)mi(x)))"),
        (r"$\frac{a$ and \[1\]", r"p(code(\frac{a) and [1])"),
        ("# A\n3. b\n   - `c`", "h2(A)ol(li 3(bul(li(code(c)))))"),
        ("12. a\n15. b", "ol(li 12(a)li 15(b))"),
        ("- >100: 5\n- >= 10: 3\n\n> So", "ul(li(>100: 5)li(>= 10: 3))blockquote(p(So))"),
        ("|a|b|\n|-|-|\n|x|2|17|", "p(|a|b|br()|-|-|br()|x|2|17|)"),
        ("a|b\n-|-\n|x\\|y|z||", "table(thead(tr(th(a)th(b)))tbody(tr(td(x|y)td(z))))"),
        (r"$a=1,200$", "p(math(mi(a)mo(=)mtext(1,200)))"),
        (
            "$a=[not from the data: 3,700]$",
            "p(math(mi(a)mo(=)mtext([not\xa0from\xa0the\xa0data:\xa03,700])))",
        ),
        ("a\nb\n---", "p(abr()b)hr()"),
        ("<b onclick=x>a</b>", "p(<b onclick=x>a</b>)"),
        ("[1]: 安亭", "p([1]: 安亭)"),
        ("见https://a.test/x?y=1。", "p(见a https://a.test/x?y=1(https://a.test/x?y=1)。)"),
        ("![logo](https://a.test/?secret)", "p(a https://a.test/?secret(logo))"),
        ("[a](javascript:x) [b](/chat) [c](tel:1)", "p([a](javascript:x) [b](/chat) [c](tel:1))"),
        (
            "|a|b|c|\n|-|-|:-:|\n|x|1,200.5|1|\n|2|-|2|",
            "table(thead(tr(th(a)th right(b)th center(c)))tbody("
            "tr(td(x)td right(1,200.5)td center(1))tr(td(2)td right(-)td center(2))))",
        ),
    ],
)
def test_whole_text(text, shown):
    assert outline(nodes_of(parse(text))) == shown


@pytest.mark.parametrize(
    "text",
    [
        *("沪A***12、沪B***34", "沪A**12、沪B**34", "沪A*12、沪B*34", "张*三、李*四"),
        *("***1234、***5678", "a***@x.cn, b***@x.cn", "王***、李***。"),
        *("price*qty*rate", "单价*数量*折扣", "(a+b)*c*(d+e)", "a**2 + b**2"),
        *("count(*) and count(*)", "__init__", "*.csv or *.xlsx"),
        *("$5 and $10", "$5-$10", "$5，$10。", "5$、10$", "US$5 or HK$ 40", "$1,200.50/$3"),
        *("from $5 (in $)", "单价$5，单位（$）", "$5 + $10 = $15", "$5 x 2 = $ 10", "$$ or $$$"),
        *("$HOME/$USER", "?$filter=a&$top=5", "5~~10 or 20~~30", "[not from the data: 5](12%)"),
    ],
)
def test_masks_products_and_prices_stay_as_written(text):
    assert outline(nodes_of(parse(text))) == f"p({text})"
    assert outline(streamed(text, to_the_end=False)[0]) == f"p({text.rstrip('*')})"


@pytest.mark.parametrize(
    "names", [("北京**公司", "上海**公司"), ("张**", "李**"), ("**路店", "**街店")]
)
def test_a_mask_that_reads_as_bold_is_known_from_the_data(names):
    text, masks = "是{}和{}的".format(*names), masks_in(str([*names, "**Note**"]))
    shown = outline(nodes_of(parse(f"{text}，共**2**家 **Nine**", masks)))
    assert shown == f"p({text}，共strong(2)家 strong(Nine))"
    for end in range(1, len(text)):
        shown = outline(streamed(text[:end], to_the_end=False, masks=masks)[0])
        assert shown == f"p({text[:end].rstrip('*')})"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\n\n$$\nb\n+ c\n", "p(a)"),
        (r"so \(\frac{a", "p(so)"),
        ("共有**12个", "p(共有strong(12个))"),
        ("共有**12个*", "p(共有strong(12个))"),
        ("共有**", "p(共有)"),
        ("use `a**b", "p(use code(a**b))"),
        ("see [the page](https://a.te", "p(see the page)"),
        ("a\n\n##", "p(a)"),
        ("a\n\n| b | c |\n|--", "p(a)"),
        ("|a|\n|-|\n|x|\n|12", "table(thead(tr(th(a)))tbody(tr(td(x))))"),
        ("```sql\nSELECT **\n|| 1\n``", "pre(SELECT **\n|| 1)"),
    ],
)
def test_text_that_stops_inside_a_mark_shows_no_mark(text, shown):
    assert outline(streamed(text, to_the_end=False)[0]) == shown


MARKS = ["\n", "\n", "\n\n", "\r\n", "\r", "# ", "- ", "1", ". ", "> ", "    ", "```", "~~~", "`"]
MARKS += ["**", "|", "|a|b|\n", "|-|-|\n", "---", "字", "a ", "（", "[", "](http://a)", "\x0c"]
MARKS += ["$", "$$\n", "\\[\n", "\\]\n", "*"]


@example(["1. a\n\n2. b\n\n3. c"], 1)
@given(st.lists(st.sampled_from(MARKS), max_size=60), st.integers(1, 7))
def test_streaming_ends_as_the_whole_text_would(marks, size):
    text = "".join(marks)
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    assert streamed(pieces, to_the_end=True)[0] == nodes_of(parse(text))


@pytest.mark.parametrize("line", ["word " * 20, "- an item\n", "a paragraph\n\n", "|a|1|\n"])
def test_what_is_sent_grows_only_as_the_text_does(line):
    def sent(count):
        return len(
            str(streamed(["|a|b|\n|-|-|\n" * ("|" in line), *[line] * count], to_the_end=True)[1])
        )

    assert sent(80) < 2.2 * sent(40)
