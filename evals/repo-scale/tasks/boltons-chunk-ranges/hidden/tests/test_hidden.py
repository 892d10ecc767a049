from boltons.iterutils import chunk_ranges


def test_last_range_stops_at_the_end():
    assert list(chunk_ranges(23, 10)) == [(0, 10), (10, 20), (20, 23)]
    assert list(chunk_ranges(3, 8, input_offset=100)) == [(100, 103)]
    assert list(chunk_ranges(9, 6, overlap_size=2)) == [(0, 6), (4, 9)]
