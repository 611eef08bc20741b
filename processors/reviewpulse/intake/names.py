"""What a column's name suggests that it holds.

A name is cut into words, and each word stands for a concept: `reviewCreatedVersion` is a review,
a making and a version. A field lists the sets of concepts that can mean it. So `reply_time` is no
review's time and `user_id` no review's id, though nobody listed those names.
"""

import re
import unicodedata
from functools import lru_cache

_WORDS = {
    "review": "review reviewed comment feedback rate evaluation opinion recommendation "
    "testimonial cmt 评论 评价 点评 初评 首评 短评 影评 书评 留言 口碑 反馈 評論 評價",
    "text": "text body content txt verbatim 内容 正文 文本 文字 內容",
    "description": "message msg description desc detail remark note sentence snippet "
    "描述 详情 心得",
    "copy": "translated translation clean cleaned processed 翻译",
    "title": "title headline summary subject heading header head 标题 摘要 標題",
    "side": "pro con positive negative liked disliked advantage disadvantage 优点 缺点 不足 "
    "最满意 最不满意",
    "follow": "followup append appended 追评 追加 追評",
    "later": "after additional",
    "id": "id uuid guid no code key handle slug 编号 编码 号 編號",
    "name": "name 名称 名字 名 名稱",
    "product": "product item goods app application package game business hotel restaurant "
    "listing place book movie film company airline course drug attraction poi spu auction "
    "firm property "
    "商品 产品 宝贝 景区 景点 酒店 餐厅 应用 游戏 电影 图书 书 课程 车型 產品",
    "sku": "sku asin isbn ean upc gtin 货号",
    "seller": "seller shop store merchant vendor branch 卖家 店铺 商家 商户 门店 店",
    "time": "time date datetime timestamp ts dt at unix epoch millis ms utc gmt iso "
    "时间 日期 时间戳 時間",
    "made": "created create creation submit submitted submission publish published pub post "
    "posted written ctime 发布 创建 发表 提交",
    "changed": "updated update modified edited mtime 更新 修改",
    "purchase": "order purchase purchased experience stay stayed visit visited travel flown "
    "订单 购买 下单 入住 消费",
    "rating": "rating star score overall grade 评分 评级 星级 打分 分数 得分 总分 星 評分",
    "category": "category categories cat department genre 类别 品类 类目 分类 類別",
    "version": "version ver 版本 版本号",
    "country": "region country marketplace territory storefront nationality 国家 地区 站点",
    "area": "province location city 省份 省 城市 属地 ip属地 归属地 所在地",
    "variant": "variant variation style color colour size spec flavor option configuration "
    "规格 颜色 颜色分类 尺码 尺寸 款式 样式 型号 套餐 属性 房型",
    "channel": "channel platform source client 渠道 平台 来源 客户端",
    "person": "user author reviewer customer buyer consumer member profile nick nickname "
    "screen display guest player uid 用户 买家 昵称 旺旺 会员 作者 客户 顾客 姓名 人 者",
    "other": "reply replied response answer developer owner email mail phone mobile address ip "
    "count num number total avg average vote helpful useful like length len url link image img "
    "photo picture video avatar language lang type status tag label level price sentiment "
    "scrape scraped crawl crawled imported added device os session brand index page row parent "
    "is has "
    "回复 解释 数 数量 点赞 有用 链接 图片 晒图 视频 等级 类型 状态 标签 价格 序号 情感 "
    "导入 爬取 采集 手机号 电话 地址 邮箱 品牌 是否 平均 天数",
    "": "the of and on since last main primary original raw full value data attributes "
    "fields node im info str string for 的 所属 总体 综合 总 信息",
}
_CONCEPT = {word: concept for concept, words in _WORDS.items() for word in words.split()}
UNKNOWN = "?"

# How strongly each set of concepts means a field. With `review` beside them, one more.
_PATTERNS = {
    "text": "text 5, review 4, review person 3.5, review product 3.5, review person text 4, "
    "review product text 4, person text 2, description 2, side 3, side text 3, "
    "review copy 2, text copy 2",
    "title": "title 4, title text 4, side 4, side text 4",
    "follow_up_text": "follow 4, follow text 5, review later 4, review later text 5, "
    "review later person text 4",
    "follow_up_timestamp": "follow time 5, follow made 4, follow made time 5, "
    "review later time 5, review later person made 4",
    "id": "id 4",
    "product_id": "product id 6, sku 5, sku id 5, product sku 5, product sku id 5, product 4, "
    "product name 4, product title 3, seller id 2.5, seller name 2, seller 2, "
    "review made id 2",
    "product_name": "product name 5, product title 5, sku name 3, product 2",
    "timestamp": "time 4, made 4, made time 5, review 0, changed 1, changed time 1, "
    "purchase time 0.5",
    "updated_at": "changed 4, changed time 5",
    "rating": "rating 5, person rating 4, review product rating 4, purchase rating 3, review 1",
    "category": "category 5, product category 6, category name 4, product category name 5",
    "attributes.version": "version 5, product version 5, made version 4.5, version name 5.5, "
    "product version name 5.5, version id 3, product version id 3",
    "attributes.region": "country 6, country id 6, country name 6, person country 6, "
    "person country id 6, area 5, person area 4",
    "attributes.seller": "seller 5, seller name 6, seller id 4, product seller 4",
    "attributes.variant": "variant 5, product variant 5, variant name 5, variant title 5, "
    "purchase variant 5, sku variant 5, sku 2, product sku 2, sku name 2, sku text 2",
    "attributes.channel": "channel 5, channel name 5, purchase channel 5",
}
_SCORES = {
    field: {
        frozenset(words[:-1]): float(words[-1]) for words in map(str.split, patterns.split(","))
    }
    for field, patterns in _PATTERNS.items()
}
SCORED_FIELDS = tuple(_SCORES)
SURE = 4
"""A name with this score needs no contents to back it."""

_SELLER = frozenset(["seller"])
_LONGEST_NAME = 200
_NOISE = re.compile(r"[\s_\-\ufeff]")
_RUN = re.compile(r"(?i:follow.?up|ip属地)|[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]|[^\W\dA-Za-z_]+")
_BY_LENGTH = sorted(_CONCEPT, key=len, reverse=True)
_ANY_WORD = re.compile("|".join(_BY_LENGTH))
_JOINED_WORD = re.compile(
    f"({'|'.join(word for word in _BY_LENGTH if len(word) > 2 or word == 'id')})s?"
)


def plain(name: str) -> str:
    """A name without what people spell differently: case, width, spaces, `_` and `-`."""
    return _plain(name[:_LONGEST_NAME])


def concepts(name: str) -> frozenset[str]:
    """What the words of a name stand for. UNKNOWN is among them if one is not known."""
    return _concepts(name[:_LONGEST_NAME])


@lru_cache(8192)
def _plain(name: str) -> str:
    return _NOISE.sub("", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(8192)
def _concepts(name: str) -> frozenset[str]:
    # In `title.label`, as Apple's feeds have it, the last word says nothing.
    name = unicodedata.normalize("NFKC", name).removesuffix(".label")
    found = {concept for run in _RUN.findall(name) for concept in _concepts_of(plain(run))}
    return frozenset(found - {""})


def _concepts_of(run: str) -> list[str]:
    for word in (run, run.removesuffix("s")):
        if word in _CONCEPT:
            return [_CONCEPT[word]]
    if not run.isascii():
        unknown = [UNKNOWN] if _ANY_WORD.sub("", run) else []
        return [_CONCEPT[word] for word in _ANY_WORD.findall(run)] + unknown
    # Words that are run together, as in `productid`, count only if they make up the whole.
    if _JOINED_WORD.sub("", run):
        return [UNKNOWN]
    return [_CONCEPT[word] for word in _JOINED_WORD.findall(run)]


def name_score(field: str, name: str) -> float | None:
    """How strongly the name means the field, or None if it means something else."""
    found, scores = concepts(name), _SCORES[field]
    known = found - {UNKNOWN}
    score = scores.get(known)
    # `merchantComment` is the shop's reply.
    if score is None and "review" in known and known - {"review"} in scores.keys() - {_SELLER}:
        score = scores[known - {"review"}] + 1
    if score is None or UNKNOWN not in found:
        return score
    return min(score - 2, SURE - 0.5)
