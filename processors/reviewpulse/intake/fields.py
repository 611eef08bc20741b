"""Finds a review's fields by settings and names alone, which is all that one record offers."""

from collections.abc import Collection, Iterable

from reviewpulse.intake.errors import BadRecord, excerpt
from reviewpulse.intake.names import SCORED_FIELDS, SURE, concepts, name_score, plain
from reviewpulse.intake.options import InputOptions

# Best first. In a stream these names outrank all others, so that its records keep their meaning.
# Row numbers (序号, index) and order numbers are left out of `id` on purpose: they repeat across
# files and products, and a repeated id replaces a review.
USUAL_NAMES = {
    "text": "text review_text review_body review_content comment_text comment_content review "
    "comment content body reviews comments feedback 评论内容 评价内容 评论文本 评论正文 "
    "评论 评价 初评 内容 正文 文本 評論內容 評價內容 評論 評價 內容",
    "id": "id review_id comment_id 评论id 评价id 评论编号 评价编号 評論id",
    "product_id": "product_id sku sku_id item_id goods_id asin 商品id 产品id 商品编号 产品编号 "
    "商品编码 商品編號 product product_name 商品 产品 商品名称 产品名称",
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
    "danger": "danger",
}
MAX_COLUMNS = 2_000
"""Fields are looked for among this many keys. A setting can name any."""
ATTRIBUTE = "attributes."
"""An attribute is a field whose name starts so."""
FIELDS = tuple(dict.fromkeys((*USUAL_NAMES, *SCORED_FIELDS)))

Columns = dict[str, tuple[str, ...]]
"""For each field, the keys or columns that hold it. Most have one."""

_MOST_JOINED = 3
_GAME_WORDS = ("played", "playtime", "earlyaccess")
_RANKS = {
    field: {plain(name): rank for rank, name in enumerate(names.split())}
    for field, names in USUAL_NAMES.items()
}


def usual_rank(field: str, name: str) -> int | None:
    """The place of a name among the field's usual ones, from 0 for the best."""
    return _RANKS.get(field, {}).get(plain(name))


def is_about_games(keys: Iterable[str]) -> bool:
    """In exports of game reviews, `title` is the game."""
    return any(word in plain(key) for key in keys for word in _GAME_WORDS)


def best_columns(field: str, scores: dict[str, float]) -> tuple[str, ...]:
    """The best column. Titles go with pros and cons, and a colour with a size."""
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    sides = [key for key in scores if "side" in concepts(key)]
    if field == "text" and sides and ranked[0] in sides:
        return tuple(sides[:_MOST_JOINED])
    if field == "title":
        return (*[key for key in ranked if key not in sides][:1], *sides[:_MOST_JOINED])
    sure = [key for key in scores if scores[key] >= SURE]
    return tuple(sure[:_MOST_JOINED] if field == "attributes.variant" and sure else ranked[:1])


class FieldFinder:
    """Maps the keys of a record to fields: by settings first, then by names."""

    def __init__(self, options: InputOptions) -> None:
        settings = {field: getattr(options, f"{field}_field", None) for field in FIELDS}
        self.chosen = {field: path for field, path in settings.items() if path is not None}
        for entry in options.attribute_fields:
            name, equals, path = entry.partition("=")
            self.chosen[ATTRIBUTE + name] = path if equals else name

    def paths(self) -> set[str]:
        """Every name or path that the settings give."""
        return {part for path in self.chosen.values() for part in path.split("+") if part}

    def from_settings(self, keys: Collection[str]) -> Columns:
        """The fields that settings place among these keys. `a+b` names two."""
        known = {plain(key): key for key in keys}
        columns: Columns = {}
        for field, path in self.chosen.items():
            # Attributes may come in their own object, and a list of reviews under its product.
            within = ("", ATTRIBUTE if field.startswith(ATTRIBUTE) else "", "product.")
            parts = [path] if plain(path) in known else path.split("+")
            found = [
                part if part in keys else _first(known, [start + part for start in within])
                for part in parts
            ]
            if path and all(found):
                columns[field] = tuple(found)
        return columns

    def find(self, keys: Collection[str]) -> Columns:
        columns = self.from_settings(keys)
        taken = {key for field in columns.keys() & USUAL_NAMES for key in columns[field]}
        free = [key for key in keys if key not in taken][:MAX_COLUMNS]
        for field in (field for field in USUAL_NAMES if field not in self.chosen):
            ranks = {key: rank for key in free if (rank := usual_rank(field, key)) is not None}
            if ranks:
                # Of `_id` and `id`, the exact name wins.
                columns[field] = (min(ranks, key=lambda key: (ranks[key], key != field)),)
                free.remove(columns[field][0])
        if is_about_games(keys):
            free = [key for key in free if plain(key) != "title"]
        for field in SCORED_FIELDS:
            if field not in columns and field not in self.chosen:
                # A wrong id or product would change counts, so a name such as `code` will not do.
                least = SURE + (field in ("id", "product_id"))
                scores = {key: s for key in free if (s := name_score(field, key) or 0) >= least}
                if found := best_columns(field, scores):
                    columns[field] = found
                    free = [key for key in free if key not in found]
        return columns

    def missing_text(self, keys: Iterable[str]) -> BadRecord:
        wanted = f" {self.chosen['text']!r}" if "text" in self.chosen else ""
        return BadRecord(
            "missing_text",
            f"no text field{wanted} among {excerpt(', '.join(keys), 200)}; "
            "name it with text_field (--field text=NAME)",
        )


def _first(known: dict[str, str], names: list[str]) -> str:
    return next((known[plain(name)] for name in names if plain(name) in known), "")
