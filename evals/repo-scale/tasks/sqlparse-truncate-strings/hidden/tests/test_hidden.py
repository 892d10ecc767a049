import sqlparse


def test_keeps_the_start():
    sql = "insert into t values ('0123456789', 'short', 'ok')"
    expected = "insert into t values ('01234[...]', 'short', 'ok')"
    assert sqlparse.format(sql, truncate_strings=5) == expected
