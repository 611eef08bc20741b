"""The words around a danger that make it no report: a denial, a fear, a figure of speech."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Cues:
    new_statement: re.Pattern[str]
    """What comes before the last of these does not deny the danger: 没几天就冒烟."""
    denied: re.Pattern[str]
    """In the statement before it."""
    unreal: re.Pattern[str]
    """In the sentence before it: a fear, a condition or hearsay."""
    undone: re.Pattern[str]
    """Right after it: a denial, a question, or the rest of a name such as 漏电保护器."""
    harmless: re.Pattern[str]
    """In its sentence, where it stands between < and >."""
    vague: tuple[tuple[re.Pattern[str], re.Pattern[str]], ...]
    """Words that are mostly harmless, and what their sentence must have for them to count."""
    story: re.Pattern[str]
    """Elsewhere in the review: it is about a book or a film, and may be retelling it."""
    own: re.Pattern[str]
    """In its sentence: it happened to the buyer or to an appliance, whatever the review is of."""


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_C = "[^,，~ ]"
_ZH_THING = (
    "电池|充电|插头|插座|插排|排插|电源|电线|线头|数据线|主板|机器|机身|手机|电脑|平板|耳机|屏幕|后盖|"
    "适配器|电机|外壳|底座|锅|壶|灯|玻璃|瓶|吹风机|电热|加热|风扇|空调|通电|插电|插上|轮胎|罐"
)
_ZH_BODY = (
    "手|指|脚|腿|脸|头|嘴|眼|皮肤|牙|胳膊|下巴|脖子|耳朵|鼻|舌|膝|腰|肚子|"
    "孩子|宝宝|小孩|女儿|儿子|老人|我"
)
_ZH_AILMENT = "<(?:过敏|红肿|拉肚子|腹泻|起疹子|起红疹|呕吐)>"

MANDARIN = Cues(
    new_statement=_any(r".*(?:[,，~ ]|就|却|但|还是|竟|居然|结果|突然|直接|然后|已经)"),
    denied=_any(
        r"(?:(?<!有)没有?|(?<!会)不是?|未|无|零|别|杜绝|拒绝)"
        r"(?:再|会|有|用|曾|见|因此|任何|一点|过|太|很|容易|易|怎么|明显|丝毫|什么|的|啥|被|把|让|我|人|刺激|发热|发烫|"
        r"看到|闻到|感觉|造成|引起|导致|存在|至于|[^,，]{2,4}(?:、|或者?|和)){0,6}"
        r"(?:电池|皮肤|手|孩子|宝宝)?$",
        r"(?:(?<!有)没有?|未|(?<!会)不会|不存在)(?:再|有)?(?:出现|发生|发现|遇到|碰到|像|网上|别人|评论|传说)",
        r"(?:防止?|抗|耐|治疗?|缓解|修复|改善)$",
    ),
    unreal=_any(
        r"(?:担心|(?<![可后])怕|避免|防止|以免|免得|万一|如果|要是|假如|会不会|有没有|是否|能否|希望|但愿|以为|"
        rf"听说|据说|有人说|别人说|网上说|评论说|评论里|新闻|请问|可能会|小心别|以防)(?:(?!结果|果然|没想到){_C})*$",
        r"(?:如果|要是|万一|假如)[^,，]*[,，][^,，]{0,4}(?:就|会|可能)[^,，]{0,4}$",
        r"(?:像|仿佛|感觉快|都快|都要|快要|简直)(?:是|要|快)*$(?<!好像)",
        rf"(?:以前|之前|原来|上一个|旧的?|原装的?)(?:的|那个|用的|买的)(?:(?!这){_C})*$",
        rf"(?:其他|其它|别的|别家|好多种|(?:朋友|邻居|同事)家)(?:(?!这){_C})*$",
    ),
    undone=_any(
        r"了?(?:一样|似的|般)|[吗么]|不\b",
        r"保护|开关|防护|报警|测试|检测|药|膏|源|原|体质|肤质|肌|性|皮|的人|人群|者|季|史|螺|勇气|的心|一张",
        r"(?:什么的|之类的?|等|的)?(?:情况|问题|现象|反应|迹象|风险|隐患)?(?:是|倒是?|也|都|并|完全|从来|一次|暂时)*"
        r"(?:没有?(?:出现|发生|遇到)?过?的?|不存在的?|不会的?)(?:[,，。!！ ]|$)",
    ),
    harmless=_any(
        r"(?:气|忙|渴|累|急|笑|帅|美|萌|甜|辣|火|爽|棒|好|差|烂|看|吃|喝|听|香|丑|快|慢|卡)[得的到]"
        r"(?:我|人|都|要|快|直|头顶?|嗓子|喉咙|原地)*<(?:冒|爆|炸|着火)",
        r"(?:嗓子|喉咙|头顶|祖坟|心态|心情|颜值|人气|手速|信息|幸福感|少女心|肺|脑袋|脑子|朋友圈|群里|效果|性能|音质|"
        r"性价比|口感|销量|气)[都要快直也简]*<(?:冒|爆|炸|着火)",
        r"(?:脑子|脑袋|大脑|脑回路)[都有点]*<短路",
        r"(?:包装|袋子?|纸箱|墙面?|膜|口袋)[都有点已经]*<(?:鼓|胀)",
        rf"(?:易|爱|经常|季节性?|换季|春天?|本身|本来|因为[^,，]{{0,3}}|适合|对[^,，这该它]{{1,5}}){_ZH_AILMENT}",
        rf"{_ZH_AILMENT}.{{0,16}}(?:好多了|就好了|好转|缓解|舒缓|修复|没事|这个没有|这个就?不会?|也能用|可以用)",
        r"(?:主板|屏幕)[^<]{0,3}<烧[了坏]|(?:师傅|快递员|小哥).{0,8}<(?:摔伤|受伤)",
        r"哭.{0,12}<红肿|<红肿>[的着]双?眼",
        r"(?:烤肉|干冰|火锅|铁板|油烟|蚊香|艾灸|加湿)(?:(?!插|电|线|底座).){0,12}<冒|<冒.{0,14}干冰",
        r"<打火>[机石器灶]|(?<!差)[烤生点打]<着火|(?:打火机|点火|灶).{0,6}就<着火|<(?:着火|起火|爆炸)了?>了?吗",
        r"<烧起来>(?:很|比较|特别|有点)?(?:慢|快|旺|没)|(?:菜|饭|肉|蛋)[都也]?<烧[焦糊]",
        r"(?:音|效果|声|颜值|演技)[都很太也简直]*<(?:炸|爆)",
        # It happened before the purchase, or was the reason for it.
        r"(?:以前|之前|去年|曾经|小时候)(?:(?!这|现在|今)[^<,，])*<[^>]*>(?:过|[,，]?这[款个])",
        rf"(?:以前|之前|曾经)用(?!了)(?:(?!这|现在|今)[^<,，])*{_ZH_AILMENT}",
        r">了?(?:才|[,，]?(?:所以|特意|专门))买|>了?[,，]?买来.?[涂擦敷治]|>[了后]?买[的来]|>.{0,8}医生(?:推荐|建议|让)[用买]这",
        r">.{0,4}这[款个次][^,，]{0,2}(?:没有?|不会?)(?:过敏|[,，]|$)|旧[^<,，]{0,5}<.{0,8}换",
    ),
    vague=(
        (
            _any(
                "爆炸|炸了|炸开|炸裂|爆了|爆裂|烧了|烧坏|烧毁|烧起来|烧着|融化|熔化|火花|火星|[浓白]烟|焦糊味|膨胀|[鼓胀](?:了|起来?)"
            ),
            _any(rf"(?:{_ZH_THING}|突然|砰|嘭|冒出)[^<]{{0,14}}<", rf">{_C}{{0,3}}(?:{_ZH_THING})"),
        ),
        (_any("打火|糊味"), _any("(?:插[头座排]|充电|电[线源机]|线头|机器|通电)[^<]{0,8}<")),
        (
            _any("[划割刮扎夹砸摔炸受][伤破到]|[流出]血|电到|烫[到出起]"),
            _any(
                rf"(?:{_ZH_BODY})(?![机表套感柄枕])(?:(?!屏|壳|面|心)[^<,，]){{0,7}}<",
                rf">[了到的]*(?:{_ZH_BODY}|水泡|一下)(?![机表])",
                "被<电",
                "还<割",
            ),
        ),
    ),
    story=_any("小说|情节|剧情|书[里中]|作者|主人公|电影[里中]|这本书"),
    own=_any(rf"(?:{_ZH_THING}|孩子|宝宝|我)[^<]{{0,8}}<"),
)

_W = r"(?: [\w'-]+)"
_EN_POWERED = (
    r"\b(?:batter(?:y|ies)|charger|charging|plug(?:ged)?|cord|outlet|socket|adapter|motor|unit|"
    r"power (?:bank|strip|supply)|device|phone|laptop|tablet|heater|warmer|dryer|kettle|toaster|"
    r"blender|amp|monitor|lamp|bulb|vacuum|cooker|fryer|oven|microwave|iron|toothbrush|breaker)s?\b"
)
_EN_THING = (
    rf"(?:{_EN_POWERED}|\b(?:cable|wire|power|machine|fan|board|port|case|pack|plastic|glass|"
    r"connector|casing|housing|handle|base|cell|remote|controller|console|camera|router|printer|"
    r"bottle|lid|headphone|earbud|speaker|watch|switch|thing|product|turned (?:it )?on)s?\b)"
)
_EN_OURS = r"\b(?:i|me|my|our|we|us|baby|toddler|son|daughter|child|kid)\b"
_EN_BODY = (
    r"\b(?:finger|thumb|hand|arm|wrist|leg|foot|feet|toe|skin|face|lip|mouth|tongue|scalp|ear|eye|"
    r"neck|head|chin|cheek|nose|forehead|gum|palm|knuckle|elbow|shoulder|chest|back|stomach|belly|"
    r"thigh|knee|shin|ankle|heel|myself|baby|son|daughter|child|kid|toddler|wife|husband)s?\b"
)

ENGLISH = Cues(
    new_statement=_any(
        r".*(?:,(?! [\w ]{3,14},? (?:or|nor) $| or $)|"
        r"\b(?:and|but|when|until|before|then|because|after|since|so|why|how|believe|later|yet it|"
        r"not only|not even|without warning|no warning)\b)"
    ),
    denied=_any(
        rf"(?:n't|\b(?:not|no|never|without|zero|nor|none|nothing|neither|hardly|cannot|dont|"
        rf"doesnt|didnt|hasnt|wont|free of|less|anti))\b,?(?:,?{_W}){{0,6}}[ -]$",
        rf"\b(?:could|would|might|may|can|should|will (?:likely|probably)|going to|gonna|"
        rf"about to){_W}{{0,3}} $",
        r"\b(?:prevent|keep|stop(?!ped work)|quit|avoid|protect|reduc|treat|heal|cure|sooth|"
        rf"reliev|help|clear)\w*{_W}{{0,5}} $(?<!keeps )",
    ),
    unreal=_any(
        r"\b(?:if|whether|unless|in case|afraid|worr\w+|fear\w*|scared|nervous|concerned|hope|"
        r"hopefully|heard|read (?:that|about)|reviewers?|reviews|others|some people|risk of|"
        r"chance of|"
        r"potential|thought|felt like|feels like|as though)\b(?:(?!\b(?:but|and it|"
        r"and then)\b)[^,])*$",
        r"^\W*(?:does|do|will|would|can|is|has) (?:it|this|anyone)\b",
        r"\bmy (?:old|previous|last|other|original) (?:(?!\bthis\b)[^,])*$",
        rf"\b(?:keep|stop|protect)s?{_W}{{1,3}} from \w+ing(?: (?:and|or) \w+ing)?(?: an?)? $",
        r"\bunlike (?:(?!\bthis\b)[^,])*(?:, which )?$",
    ),
    undone=_any(
        r"[ -](?:free|proof|resistant|protection|detector|alarm|cream|ointment|guard|break|shop|"
        r"flavor|colou?r|gr[ae]y|test|effect|finish|less)",
        r" (?:my|her|his|our|an?|some|the|\w+'s) (?:\w+ ){0,3}(?:interest|curiosity|imagination|"
        r"joy)",
        r" (?:with|in|into) (?:flavor|joy|laughter|colou?r|popularity|my mouth)",
        r" with (?:\w+ )?(?:messages|texts|calls|notifications)",
        r" (?:was|is|has|were|are)(?: not|n't| never) ",
    ),
    harmless=_any(
        r"\b(?:character|hero|heroine|novel|plot|author|movie|scene)s?\b",
        r"<smokes> (?:my|the|any|every|all)\b|<on fire> with",
        r"<spark> plug|<smoked> (?:salmon|eel|fish|meat|ribs|chicken|turkey|pork|ham|chee|glass)",
        rf"<blew up> (?:the|my|an?|our){_W}? (?:balloon|mattress|pool|ball|tire|float|headphone)",
        rf"<choked> (?:up|back|down|(?:it|that|them){_W}? down)",
        r"\b(?:pull|clear|remov|suck|filter|absorb|vent)\w*(?: the| out| all)* <smoke",
        r"<smok\w+> (?:hot|fast|deal|good|the competition)|cigar|tobacco|bbq|brisket|smoker|"
        r"\bcamp|fireplace",
        r"(?:sales|heart|mind|band|team|mouth|tongue|kitchen staff) (?:\w+ ){0,2}<(?:on fire|"
        r"explod)",
    ),
    vague=(
        (
            _any("smokes?|smoked|smoking|sparks?|sparked|fires?|flames?|on fire"),
            _any(
                rf"(?:start\w*|began|begun|kept)(?: to| an?{_W}?)? <",
                r"catch\w* <(?:on )?fire",
                r"\b(?:caus\w+|emit\w*|shoot\w*|shot|threw|spew\w*|billow\w*|puffs? of|set (?:my|"
                r"our|the) \w+|"
                r"caught) (?:out |an? |\w+ )?<",
                r"> (?:\w+ )?(?:came|com\w+|pour\w+|flew|fly\w*|shot|billow\w+) (?:out|from|off)",
                rf"{_EN_THING}[^<]{{0,30}}<(?:smok|spark|on fire|flames)",
                rf"<(?:smok|spark|flames)\w*>[^<]{{0,30}}{_EN_THING}",
                r"\b(?:it|mine|ours) (?:\w+ )?<(?:smoked|sparked|smoking|on fire)",
            ),
        ),
        (
            _any("shock(?:s|ed)?|hurts?"),
            _any(
                rf"(?:got|get|gave \w+) an?{_W}? <shock> (?:from|off|every|each)",
                rf"{_EN_POWERED}{_W}? gave \w+ an?{_W}? <shock>",
                rf"(?:was|got) <shocked> by (?:the|its){_W}? (?:cord|plug|outlet|wire)s?\b(?!')",
                r"<shocked> me (?:when|as|every time) i (?:touch|plug|pick|unplug)",
                rf"{_EN_THING}{_W}? <shock\w*> (?:me|my)\b",
                rf"{_EN_OURS}{_W}? (?:got|was) (?:badly |seriously )<hurt",
                r"\bmy \w+ got <hurt",
            ),
        ),
        (
            _any("melted|ignited|scorched"),
            _any(rf"{_EN_THING}(?:{_W}){{0,3}} <", rf">(?: \w+)? {_EN_THING}"),
        ),
        # A signal cable that shorts out has only stopped working.
        (_any("short.*"), _any(_EN_POWERED, rf"\bit{_W}? <", r"\b(?:caused|had) an? <")),
        (
            _any("stitches"),
            _any(r"\b(?:needed|required|get|got)(?: \d+| two| three| four| five)? <"),
        ),
        (_any("swells?"), _any(rf"(?:\bto|{_EN_POWERED}|\bit) <", "> up")),
        (
            _any(
                "explode[ds]?|explosions?|blew up|swelled|swells?|swollen|swelling|bulg\\w+|"
                "puffed up"
            ),
            _any(
                rf"(?:{_EN_THING}|\b(?:it|mine|ours)\b)(?:{_W}){{0,5}} <",
                rf">(?: \w+)? {_EN_THING}",
                rf"{_EN_OURS}.{{0,12}}{_EN_BODY}{_W}{{0,3}} <sw",
                r"<(?:exploded|blew up)> (?:in (?:my|his|her|our) (?:hand|face|pocket|bag)|while)",
            ),
        ),
        (
            _any("burn(?:s|ed|t)?|cuts?|sliced|scalded|blisters?|bleed(?:ing)?|bled"),
            _any(
                rf"<(?:burn|cut|slic|scald)\w*> (?:(?:on|open) )?"
                rf"(?:(?:my|his|her|our) (?:\w+(?:'s)? )?{_EN_BODY}|"
                rf"myself)(?!(?:'s)?{_W}? (?:hair|nail))",
                rf"(?:degree|chemical|suffered|{_EN_OURS} (?:got|was|were)|gave \w+ an?|left an?) "
                r"(?:\w+ )?<(?:burn|scald|blister)\w*>(?! out)",
                rf"{_EN_OURS}.{{0,12}}{_EN_BODY}.{{0,24}}<(?:ble|blister)",
                r"<burn(?:ed|t)> an? (?:\w+ )?hole (?:in|through) (?!my (?:pocket|wallet))",
            ),
        ),
        (
            _any("broke (?:my|his|her)"),
            _any(
                r"> (?:\w+(?:'s)? )?(?:arm|leg|wrist|ankle|finger|toe|foot|nose|hip|ribs?|tooth)\b"
            ),
        ),
        (
            _any("injured|injury|injuries|rash(?:es)?|hives|vomiting|threw up|choked|choking"),
            _any(
                r"\b(?:gave|gives|caus\w+|made|left|broken? out|breaks? out|developed|got|suffered|"
                r"ended up)\b(?:(?!\b(?:for|because)\b)[^<]){0,30}<(?!chok)",
                rf"{_EN_OURS}{_W}{{0,3}} <(?:injured|choked|vomiting|threw up)",
                rf"{_EN_OURS}{_W}{{0,3}} <choking> on",
                rf"<injured> {_EN_OURS}|start\w+ <",
                rf"(?:\bis|'s|\bare|became|becomes|\bwas)(?: an?)?{_W}? <choking> hazard",
            ),
        ),
    ),
    story=_any(
        r"\b(?:character|heroine|novel|plot|author|romance|protagonist|chapter|book|movie)s?\b",
        r"(?<!long )\bstor(?:y|ies)\b",
    ),
    own=_any(r"\b(?:my|our|me|myself|(?:i|we) (?:was|were|got))\b", _EN_POWERED, rf"\bit{_W}? <"),
)
