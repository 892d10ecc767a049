use calc::evaluate;

#[test]
fn subtracts_from_left_to_right() {
    assert_eq!(evaluate("100 - 20 - 30 - 5"), Ok(45.0));
    assert_eq!(evaluate("8 - 2 + 1"), Ok(7.0));
    assert_eq!(evaluate("20 - 2 * 3 - 1"), Ok(13.0));
    assert_eq!(evaluate("9 - (4 - 1)"), Ok(6.0));
}
