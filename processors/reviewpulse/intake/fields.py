"""Finds which of a record's keys, or a table's columns, holds each field of a review."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.intake.options import InputOptions

# Best first. Row numbers (序号, index) and order numbers are left out of `id` on purpose:
# they repeat across files and products, and a repeated id replaces a review.
USUAL_NAMES = {
    "text": "text review_text review_body review_content comment_text comment_content review "
    "comment content body reviews comments feedback 评论内容 评价内容 评论文本 评论正文 "
    "评论 评价 初评 内容 正文 文本 評論內容 評價內容 評論 評價 內容",
    "id": "id review_id comment_id 评论id 评价id 评论编号 评价编号 評論id",
    "product_id": "product_id sku sku_id item_id goods_id asin 商品id 产品id 商品编号 产品编号 "
    "商品编码 商品編號 product product_name 商品 产品 商品名称 产品名称",
    "product_name": "product_name product_title item_name goods_name 商品名称 产品名称",
    "timestamp": "timestamp unix_review_time review_time review_date comment_time created_at "
    "create_time creation_time datetime date time 评论时间 评价时间 评论日期 评价日期 "
    "发布时间 创建时间 时间 日期 評論時間 時間",
    "rating": "rating stars star star_rating overall score 评分 星级 评价星级 打分 評分",
    "category": "category product_category cat 类别 品类 类目 分类 商品类别 商品分类 類別",
    "updated_at": "updated_at update_time modified_at edited_at 更新时间 修改时间",
    "follow_up": "follow_up is_follow_up 是否追评",
    "deleted": "deleted is_deleted 已删除 是否删除",
    "sentiment": "sentiment 情感 情感倾向",
    "mentions": "mentions",
}
USUAL_ATTRIBUTES = {
    "version": "version app_version app_version_name review_created_version 版本 版本号",
    "region": "region country province marketplace location 地区 省份 国家 ip属地",
    "seller": "seller seller_name shop_name store_name seller_id shop_id 卖家 店铺 店铺名称 商家",
    "variant": "variant variation product_color 规格 颜色",
    "channel": "channel platform 渠道 平台",
}

ABSENT: Any = object()

Route = tuple[str, tuple[str, ...]]
"""A key of the record, and the steps from its value down to the field."""

_NOISE = re.compile(r"[\s_\-\ufeff]")


def _plain(name: str) -> str:
    return _NOISE.sub("", unicodedata.normalize("NFKC", name)).casefold()


_USUAL = {field: [_plain(name) for name in names.split()] for field, names in USUAL_NAMES.items()}
_USUAL |= {
    f"attributes.{attribute}": [_plain(name) for name in names.split()]
    for attribute, names in USUAL_ATTRIBUTES.items()
}


class FieldFinder:
    def __init__(self, options: InputOptions) -> None:
        chosen = {field: getattr(options, f"{field}_field") for field in USUAL_NAMES}
        self.chosen: dict[str, str] = {f: path for f, path in chosen.items() if path is not None}
        for entry in options.attribute_fields:
            name, equals, path = entry.partition("=")
            self.chosen[f"attributes.{name}"] = path if equals else name

    def routes(self, keys: Iterable[str]) -> dict[str, Route]:
        """The way to each field that a record with these keys has."""
        known: dict[str, str] = {}
        for key in keys:
            # Of `_id` and `id`, the exact name wins.
            if key in USUAL_NAMES or _plain(key) not in known:
                known[_plain(key)] = key

        routes: dict[str, Route] = {}
        for field, path in self.chosen.items():
            head, *steps = path.split(".")
            if path and _plain(path) in known:
                routes[field] = known[_plain(path)], ()
            elif head and _plain(head) in known:
                routes[field] = known[_plain(head)], tuple(steps)
        taken = {key for key, _ in routes.values()}
        for field, names in _USUAL.items():
            found = [known[name] for name in names if name in known and known[name] not in taken]
            if found and field not in self.chosen:
                routes[field] = found[0], ()
        if "attributes" in known:
            for field in (*_USUAL, *self.chosen):
                if field.startswith("attributes.") and field not in routes:
                    routes[field] = known["attributes"], (field.partition(".")[2],)
        return routes

    def missing_text(self, keys: Iterable[str]) -> BadRecord:
        wanted = f" {self.chosen['text']!r}" if "text" in self.chosen else ""
        return BadRecord(
            "missing_text",
            f"no text field{wanted} among {excerpt(', '.join(keys), 120)}; "
            "name it with text_field (--field text=NAME)",
        )


def follow(value: Any, steps: tuple[str, ...]) -> Any:
    """Walk down objects and lists. ABSENT where the path leads nowhere."""
    for step in steps:
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return ABSENT
    return value
