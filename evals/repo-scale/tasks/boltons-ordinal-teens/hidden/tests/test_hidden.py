from boltons.strutils import ordinalize


def test_suffixes():
    expected = [
        "1st",
        "2nd",
        "3rd",
        "12th",
        "21st",
        "102nd",
        "212th",
        "1003rd",
        "5013th",
        "1100th",
    ]
    assert [ordinalize(int(text[:-2])) for text in expected] == expected
    assert ordinalize(911, ext_only=True) == "th"
