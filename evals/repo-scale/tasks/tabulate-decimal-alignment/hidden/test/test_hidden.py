from tabulate import tabulate


def test_units_line_up():
    table = tabulate([[42], [0.125], [1500], [-7.5]], tablefmt="plain")
    assert table.splitlines() == ["  42", "   0.125", "1500", "  -7.5"]
