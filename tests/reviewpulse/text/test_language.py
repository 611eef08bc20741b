import pytest

from reviewpulse import Review


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("很好用", "zh"),
        ("iPhone 17 Pro Max 手感不错", "zh"),
        ("好用(๑•̀ㅂ•́)و✧", "zh"),
        ("👍👍", "zh"),
        ("2333", "zh"),
        ("The 铁观音 tea is lovely and came on time", "en"),
        ("ok", "en"),
        ("Wobbly legs, scratched top", "en"),
        ("The La Paloma tacos de pollo were great", "en"),
        ("", "empty"),
        (" 。。。\u200b", "empty"),
        ("评价方未及时做出评价,系统默认好评!", "placeholder"),
        ("此用戶沒有填寫評論！", "placeholder"),
        ("No review text provided.", "placeholder"),
        ("默认好评是不对的，电池太差", "zh"),
        ("Батарея быстро садится", "unsupported_language"),
        ("電池がすぐに切れます", "unsupported_language"),
        ("La batería no dura nada, muy malo", "unsupported_language"),
        ("Der Akku ist leider sehr schwach", "unsupported_language"),
    ],
)
def test_finds_the_language_or_the_reason_not_to_score(analyzer, text, language):
    assert analyzer.languages([Review(text=text)]) == [language]
