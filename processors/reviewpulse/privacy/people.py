"""Finds e-mail addresses, and the handles, names and street addresses that follow a cue.

Every pattern starts at the head of a run or has a bounded length, so the time is linear.
Group 1 of each is what to hide.
"""

import re
from collections.abc import Iterator

from reviewpulse.records.review import Span

_CHINESE_APPS = "微信 威信 薇信 v信 加v 加微 扣扣 抖音 小红书 微博 旺旺 支付宝 用户名"
_APPS = "wechat weixin whatsapp instagram telegram skype snapchat twitter tiktok discord"
_NAME_LABELS = "姓名 收货人 收件人 联系人"
_ADDRESS_LABELS = "地址 住址"
_ADDRESS_VERBS = "我住 家住 住在 寄到 送到 发到 寄往 寄至"
_ENGLISH_ADDRESS_VERBS = ("live at", "living at", "reside at")
_SENDING = r"(?:ship(?:ped)?|deliver(?:ed)?|sen[dt]|mail(?:ed)?)(?: it| them| this)? to"

CHINESE_SIGNS = (
    *(cue for cue in _CHINESE_APPS.split() if not cue.startswith("v")),
    *f"{_NAME_LABELS} {_ADDRESS_LABELS} {_ADDRESS_VERBS}".split(),
    *("我叫", "我姓", "名字", "本人", "加V", "信", "艾特", "收貨", "聯繫", "聯係", "小紅書"),
)
LATIN_SIGNS = (
    *_APPS.split(),
    *_ENGLISH_ADDRESS_VERBS,
    *("@", "wx", "vx", "qq", "name", "address", ".com", "dot com", '":'),
    *(f"to {digit}" for digit in range(1, 10)),
)
"""A text that has none of these signs, in lower case, matches no rule here."""

_HAN = r"[\u3400-\u9fff]"
_LOCAL = r"[A-Za-z0-9À-ɏЀ-ӿ._%+\-]"
_LABEL = r"[A-Za-z0-9À-ɏ\-]{1,63}+"
_PROVIDER = r"(?:qq|163|126|sina|foxmail|gmail|hotmail|outlook|yahoo|icloud)"
_HANDLE = r"@?[a-z][a-z\d_\-]{3,30}+(?:\.[a-z\d_]{1,20}+)?"
_ODD_HANDLE = rf"(?=@|[a-z.\-]{{1,30}}+[\d_]){_HANDLE}"
"""One that is no ordinary word."""
_CHINESE_APP = rf"(?:{_CHINESE_APPS.replace(' ', '|')}|(?<![a-z])(?:vx|wx|qq))"
_APP = rf"(?<![a-z])(?:{_APPS.replace(' ', '|')}|user ?name)"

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
    r"|at|from|to|of|is|was|my|it|here|very|spelt|written|[a-z]{3,20}(?:ed|ing|ly))\b)"
)
_WORD = r"[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ'’\-]{1,24}+"
_CAPITALISED = rf"(?-i:(?=[A-ZÀ-Þ])){_NO_NAME}{_WORD}"
_ENGLISH_NAME = (
    rf"(?:(?:mrs?|ms|dr)\.? )?{_NO_NAME}{_WORD}"
    rf"(?: [a-z]\.)?(?: {_NO_NAME}{_WORD})?(?: {_CAPITALISED})?"
)

_IN_ADDRESS = r"[\u3400-\u9fffA-Za-z\d\-#() ]"
_COUNT = r"[\dA-Za-z一二三四五六七八九十百]"
_STREET = "路|街|大道|巷|弄|胡同|村|小区|花园|苑|大厦|公寓"
_DOOR = rf"(?:{_COUNT}(?:号楼|号院|号|室|栋|幢|座|单元|楼|层|组)|{_STREET})[\d\-]{{0,9}}+"
_ENGLISH_ADDRESS = (
    rf"(?:\d{{1,6}}[a-z]?,? (?:[a-z\d.'\-]{{1,20}}+ ){{1,4}}?"
    r"(?:street|st|avenue|ave|road|rd|lane|ln|drive|dr|boulevard|blvd|court|ct|way|place|pl"
    r"|terrace|circle|close|crescent|highway|hwy|parkway|pkwy|square|trail)\b|p\.?o\.? box \d{1,6})"
    r"(?:\.?,? (?:apt|apartment|unit|suite|flat|#)\.? ?[a-z\d\-]{1,6})?"
    rf"(?:\.?,(?: {_CAPITALISED}){{1,3}}){{0,3}}"
    rf"(?:,? \d{{5}}(?:-\d{{4}})?| [a-z]{{1,2}}\d[a-z\d]? \d[a-z]{{2}}\b)?"
)

_RULES = [
    re.compile(rule, re.IGNORECASE)
    for rule in (
        # E-mail addresses, also as people write them to get past a filter.
        rf"((?:(?<!{_LOCAL}){_LOCAL}++|(?:(?![箱是为到给系件发]){_HAN}){{1,4}})"
        rf"(?:@{_LABEL}(?:\.{_LABEL})++"
        rf"|(?: ?(?:[@#]|[(\[]at[)\]]|艾特) ?| at ){_PROVIDER}(?:\.| dot )com))",
        # Handles.
        r"(wxid_[a-z\d_\-]{4,40})",
        rf"(?<![a-z\d])((?=@[a-z]{{2,30}}+[\d_]){_HANDLE})",
        rf"{_CHINESE_APP}(?:[ :号码是为]|id){{0,5}}+({_ODD_HANDLE})",
        rf"(?:(?:加|加我|我的?){_CHINESE_APP}|加[v微]|{_CHINESE_APP}(?=号|:))"
        rf"[ :号码是为]{{0,5}}+({_HANDLE})",
        rf"{_APP}(?:[ :]|id\b|is\b|handle|name|account|at\b){{1,8}}+({_ODD_HANDLE})",
        rf"(?:{_APP} (?:id|handle)|my user ?name)(?: is |: ?){_NO_NAME}({_HANDLE})",
        # Names.
        rf"(?:{_NAME_LABELS.replace(' ', '|')}) ?: ?({_HAN}{_GIVEN_NAME}|{_ENGLISH_NAME})",
        rf"(?:{_NAME_LABELS.replace(' ', '|')}|我叫|我的?名字|本人叫?)"
        rf"[ :是为叫]{{0,3}}+({_CHINESE_NAME})",
        rf"我姓([{_SURNAMES}])",
        rf"\b(?:my (?:full |first |last )?name(?: is|['’]s|:)"
        rf"|(?:^|(?<=[.,;\n] )|(?<=\n)|full |customer )name:) ?({_ENGLISH_NAME})",
        # Street addresses.
        rf"(?:{_ADDRESS_LABELS.replace(' ', '|')})[ :是为在]{{0,3}}+"
        rf"((?={_IN_ADDRESS}{{2,30}}?(?:{_STREET}|[市区县镇]{_HAN}))"
        rf"{_IN_ADDRESS}{{2,50}}{_DOOR})",
        rf"(?:{_ADDRESS_VERBS.replace(' ', '|')})在?"
        rf"((?={_IN_ADDRESS}{{2,30}}?(?:{_STREET}){_COUNT}{{1,5}}[号栋幢座单室])"
        rf"{_IN_ADDRESS}{{2,50}}{_DOOR})",
        rf"\b(?:address(?: is| was)?:?|{'|'.join(_ENGLISH_ADDRESS_VERBS)}|{_SENDING}) "
        rf"({_ENGLISH_ADDRESS})",
        # The fields of a whole record, as a dead letter shows it.
        r'(?:name|nick|author|user|reviewer|customer|address|姓名|地址|昵称)": ?"([^"]{1,200})',
    )
]


def find(plain: str) -> Iterator[Span]:
    return (found.span(1) for rule in _RULES for found in rule.finditer(plain))
