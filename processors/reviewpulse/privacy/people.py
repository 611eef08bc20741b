"""Finds e-mail addresses, and the handles, names and street addresses that follow a cue.

Every pattern starts at the head of a run or has a bounded length, so the time is linear.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from reviewpulse.records.review import Span


class _Rule:
    """A pattern whose first group is hidden. It is tried only on a text with one of its signs.

    `CUE` in the pattern stands for any of the signs, which are in lower case.
    """

    def __init__(self, signs: Iterable[str], pattern: str) -> None:
        self.signs = frozenset(signs)
        cues = "|".join(map(re.escape, sorted(self.signs, key=lambda sign: (-len(sign), sign))))
        self._source = pattern.replace("CUE", f"(?:{cues})")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source, re.IGNORECASE)


_CHINESE_APPS = (
    *("微信", "威信", "薇信", "v信", "加v", "加微", "我微", "我v", "+v", "v:", "v："),
    *("vx", "wx", "qq", "扣扣", "加q"),
    *("抖音", "小红书", "微博", "旺旺", "支付宝", "用户名"),
)
_APPS = (
    *("wechat", "weixin", "whatsapp", "instagram", "telegram", "skype", "snapchat", "twitter"),
    *("tiktok", "discord", "facebook", "username", "user name", "insta ", "gamertag"),
)
_PROVIDERS = ("qq", "163", "126", "sina", "foxmail", "gmail", "hotmail", "outlook", "icloud")
_SITES = ("facebook.com/", "instagram.com/", "twitter.com/", "linkedin.com/in/", "weibo.com/")
_NAME_LABELS = ("姓名", "收货人", "收件人", "联系人")
_RECORD_KEYS = (
    "name",
    "nick",
    "author",
    "user",
    "reviewer",
    "customer",
    "address",
    "姓名",
    "地址",
    "昵称",
)

_HAN = r"[\u3400-\u9fff]"
_LOCAL = r"[A-Za-z0-9À-ɏЀ-ӿ._%+\-]"
_LABEL = r"[A-Za-z0-9À-ɏ\-]{1,63}+"
_MAILBOX = rf"(?:(?<!{_LOCAL}){_LOCAL}++|(?:(?![箱是为到给系件发]){_HAN}){{1,4}})"
_AT = r"(?: ?(?:[(\[]at[)\]]|艾特) ?| @ )"
_DOT = r"(?: ?[(\[]dot[)\]] ?| dot |点)"
_ENDING = r"(?:com|net|org|edu|cn|co\.uk)(?![a-z])"
_HANDLE = r"@?[a-z](?:[a-z\d_\-]|\.(?=[a-z\d])|#(?=\d)){3,40}+"
_ODD_HANDLE = rf"(?=@|[a-z.\-]{{1,30}}+#?[\d_]){_HANDLE}"
"""One that is no ordinary word."""

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许邓韩冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕"
    "丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付傅方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃武"
    "钱戴严莫孔向常汤康易乔赖文施洪樊葛邢齐伍庞颜倪庄聂章鲁岳翟殷詹申欧耿兰焦俞左柳甘祝宁符舒阮柯纪"
    "梅童凌毕季裴霍涂苗谷盛曲翁冉骆蓝游辛靳柴蒙鲍华喻祁蒲滕屈饶牟艾尤穆卓古吉缪简项褚娄窦戚岑党晏卫"
    "張劉陳楊黃趙吳孫馬羅鄭謝許鄧韓馮蕭葉蘇呂盧鍾"
)
_GIVEN_NAME = rf"(?:(?!电话|手机|地址|[的是在了和我你他她们]){_HAN}){{1,2}}"
_CHINESE_NAME = rf"(?:欧阳|司马|上官|诸葛|[{_SURNAMES}]){_GIVEN_NAME}"
_NO_NAME = (
    r"(?!(?:on|in|not|no|an?|the|still|now|also|even|never|always|there|wrong|and|but|i|so|too"
    r"|at|from|to|of|is|was|my|it|here|very"
    r"|this|that|(?:in)?correct|(?:in)?valid|spelt|written|[a-z]{3,20}(?:ed|ing|ly))\b)"
)
_WORD = r"[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ'’\-]{1,24}+"
_CAPITALISED = rf"(?-i:(?=[A-ZÀ-Þ])){_NO_NAME}{_WORD}"
_ENGLISH_NAME = (
    rf"(?:(?:mrs?|ms|dr)\.? )?{_NO_NAME}{_WORD}"
    rf"(?: [a-z]\.)?(?: {_NO_NAME}{_WORD})?(?: {_CAPITALISED})?"
)

_FULL_NAME = rf"{_CAPITALISED}(?: [a-z]\.)?(?: {_CAPITALISED}){{1,2}}"

_IN_ADDRESS = r"[\u3400-\u9fffA-Za-z\d\-#() ]"
_COUNT = r"[\dA-Za-z一二三四五六七八九十百]"
_STREET = "路|街|大道|巷|弄|胡同|村|小区|花园|苑|大厦|公寓"
_DOOR = rf"{_COUNT}(?:号楼|号院|号|室|栋|幢|座|单元|楼|层|组)"
_CHINESE_ADDRESS = rf"{_IN_ADDRESS}{{2,50}}(?:{_DOOR}|{_STREET})[\d\-]{{0,9}}+"
_AT_A_DOOR = rf"(?={_IN_ADDRESS}{{2,30}}?(?:{_STREET}) ?{_COUNT}{{1,5}}[号栋幢座单室\-])"
_HOME_SIGNS = ("单元", "号楼", *(digit + door for digit in "0123456789" for door in "室栋幢弄"))
_HOME = (
    rf"(?={_HAN}{{2}}[省市区县路街]{_IN_ADDRESS}{{0,40}}?(?:单元|号楼|\d[室栋幢弄]))"
    rf"{_CHINESE_ADDRESS}"
)
"""A district or a street, and then a flat or a block. That needs no cue."""
_ENGLISH_ADDRESS = (
    r"(?:(?:flat|apt|unit)\.? \w{1,4}, )?"
    rf"(?:\d{{1,6}}[a-z]?,? (?:[a-z\d.'\-]{{1,20}}+ ){{1,4}}?"
    r"(?:street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|court|ct|way|place|pl"
    r"|terrace|circle|close|crescent|highway|hwy|parkway|pkwy|square|trail)\b|p\.?o\.? box \d{1,6})"
    r"(?: [ns][ew]\b)?(?:\.?,? (?:apt|apartment|unit|suite|flat|#)\.? ?[a-z\d\-]{1,6})?"
    rf"(?:\.?,(?: {_CAPITALISED}){{1,3}}){{0,3}}"
    rf"(?:,? \d{{5}}(?:-\d{{4}})?| [a-z]{{1,2}}\d[a-z\d]? \d[a-z]{{2}}\b)?"
)
_PREPOSITIONS = "to|at|on|from|outside"
_SENDING = "ship|shipped|deliver|delivered|send|sent|mail|mailed|it"

_RULES = [
    # E-mail addresses, also as people write them to get past a filter.
    _Rule(["@"], rf"({_MAILBOX}@{_LABEL}(?:\.{_LABEL})++)"),
    _Rule(
        (f"{name}.com" for name in _PROVIDERS),
        rf"({_MAILBOX}(?: ?[@#] ?| at )CUE)",
    ),
    _Rule(
        ["(at)", "[at]", "艾特", " @ ", " dot ", "[dot]", "(dot)", "点com"],
        rf"((?:(?<!{_LOCAL}){_LABEL}{_DOT})?{_MAILBOX}"
        rf"(?:{_AT}{_LABEL}(?:\.|{_DOT})|(?:@| at ){_LABEL}{_DOT}){_ENDING})",
    ),
    # Handles.
    _Rule(["wxid_"], r"(CUE[a-z\d_\-]{4,40})"),
    _Rule(["@"], rf"(?<![a-z\d])((?=@[a-z]{{2,30}}+[\d_]){_HANDLE})"),
    _Rule(["@"], rf"(?:\b(?:me|us|ig):?|\bfollow) (?=@)({_HANDLE})"),
    _Rule(_SITES, rf"CUE({_HANDLE})"),
    _Rule(_CHINESE_APPS, rf"(?<![a-z])CUE(?:[ :号码是为搜索]|id){{0,5}}+({_ODD_HANDLE})"),
    _Rule(
        _CHINESE_APPS,
        rf"(?:(?:加|我的?)CUE|加[v微]|CUE(?=[号:是]))[ :号码是为]{{0,5}}+({_HANDLE})",
    ),
    _Rule(_APPS, rf"CUE(?:[ :]|id\b|is\b|handle|name|account|at\b){{1,8}}+({_ODD_HANDLE})"),
    # Passwords and number plates.
    _Rule(["密码", "password"], r"CUE(?:是|为| is |: ?)((?=[!-~]{0,30}\d)[!-~]{4,40})"),
    _Rule(["车牌"], rf"CUE[ :号码是为]{{0,4}}+({_HAN}[a-z][ ·.\-]?[a-z\d]{{5,6}})"),
    _Rule(_APPS, rf"(?:CUE (?:id|handle)|my user ?name)(?: is |: ?){_NO_NAME}({_HANDLE})"),
    # Names.
    _Rule(
        _NAME_LABELS, rf"(?<![、。])CUE ?: ?((?![在的是有没不]){_HAN}{_GIVEN_NAME}|{_ENGLISH_NAME})"
    ),
    _Rule(
        (*_NAME_LABELS[:3], "联系人是", "我叫", "本人叫", "我的名字", "我名字"),
        rf"CUE[ :是为叫]{{0,3}}+({_CHINESE_NAME})",
    ),
    _Rule(["我姓", "本人姓"], rf"CUE([{_SURNAMES}])"),
    _Rule(["regards,", "sincerely,", "signed,"], rf"CUE\s{{1,3}}({_FULL_NAME})"),
    _Rule(
        ["name on ", "under the name", "is under "],
        rf"(?:name on \w{{2,4}} \w{{3,12}} is|under the name|(?:account|order) is under)"
        rf" ({_FULL_NAME})",
    ),
    _Rule(
        ["name is", "name's", "name’s", "name:"],
        rf"\bmy (?:full |first |last |real )?CUE ?({_ENGLISH_NAME})",
    ),
    _Rule(["name:"], rf"(?:(?<![a-z] )\b|full |customer )CUE ?({_ENGLISH_NAME})"),
    # Street addresses. After a weaker cue, only one that has a house number.
    _Rule(
        ["地址", "住址"],
        rf"(?:(?:收货|收件|我的|我家|家庭|邮寄)CUE|住址|CUE(?=[:是为]))[ :是为在]{{0,3}}+"
        rf"({_CHINESE_ADDRESS})",
    ),
    _Rule(
        (
            street + first
            for street in _STREET.split("|")
            for first in "123456789一二三四五六七八九十 "
        ),
        rf"(?:地址|[我家]住|[住家]在|[寄送发]到|寄[往至回])[ 在了]?"
        rf"({_AT_A_DOOR}{_CHINESE_ADDRESS})",
    ),
    _Rule(_HOME_SIGNS, f"({_HOME})"),
    _Rule(["address"], rf"CUE(?: is| was)?:?\s?({_ENGLISH_ADDRESS})"),
    _Rule(
        (f" {word} {digit}" for word in _PREPOSITIONS.split("|") for digit in range(1, 10)),
        rf"(?:(?:{_SENDING}) to|(?:live|living|reside) (?:at|on)"
        rf"| (?:{_PREPOSITIONS})(?= \d{{1,5}}[a-z]? (?-i:[A-Z]))) ({_ENGLISH_ADDRESS})",
    ),
    # The fields of a whole record, as a dead letter shows it.
    _Rule((f'{key}":' for key in _RECORD_KEYS), r'CUE ?"([^"]{1,200})'),
]
SIGNS = frozenset().union(*(rule.signs for rule in _RULES))
_BEFORE, _AFTER = 80, 300
"""How far from its sign a match can reach."""
_LIKELY_NAME = _Rule(
    [],
    rf"(?:我是|叫|本人|户名|联系人?|(?<!{_HAN})(?={_HAN}{{2,3}}[ ,:]?\d{{3}}[ \-]?\d{{4}}))"
    rf"({_CHINESE_NAME})(?!{_HAN})"
    rf"|(?<![a-z])(?:i['’]m|i am|this is) ({_FULL_NAME})",
)


def find(plain: str, signs: Collection[str]) -> Iterator[Span]:
    """`signs` are those that the text has."""
    lowered = plain.lower()
    for rule in _RULES:
        if present := rule.signs.intersection(signs):
            start = max(0, min(map(lowered.find, present)) - _BEFORE)
            end = max(map(lowered.rfind, present)) + _AFTER
            yield from (found.span(1) for found in rule.pattern.finditer(plain, start, end))


def find_near(plain: str, details: Iterable[Span]) -> Iterator[Span]:
    """Names just before other details. Elsewhere, 我是高中生 or "This is Best Buy" is no name."""
    for start, _ in details:
        for found in _LIKELY_NAME.pattern.finditer(plain, max(0, start - 40), start + 8):
            yield found.span(found.lastindex or 0)
