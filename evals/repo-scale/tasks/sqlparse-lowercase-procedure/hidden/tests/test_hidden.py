import sqlparse


def test_keywords_in_any_case():
    body = "create function f() returns int begin if a then set b = 1; end if; return b; end;"
    for text in (body, body.title(), body.upper()):
        assert sqlparse.split(f"{text} drop table t;") == [text, "drop table t;"]
