from tabulate import tabulate


def test_separator_marks_alignment():
    rows, headers = [[12, "nut", 0.25]], ["count", "item", "kg"]
    assert (
        tabulate(rows, headers, "pipe").splitlines()[1] == "|--------:|:-------|-----:|"
    )
    table = tabulate(rows, headers, "pipe", colalign=["center", "right", "decimal"])
    assert table.splitlines()[1] == "|:-------:|-------:|-----:|"
