use calc::{evaluate, Error};

#[test]
fn takes_remainders() {
    assert_eq!(evaluate("23 % 4"), Ok(3.0));
    assert_eq!(evaluate("7.5 % 2"), Ok(1.5));
    assert_eq!(evaluate("-7 % 4"), Ok(-3.0));
    assert_eq!(evaluate("3 % (2 - 2)"), Err(Error::DivisionByZero));
}

#[test]
fn binds_like_multiplication() {
    assert_eq!(evaluate("10 + 9 % 4"), Ok(11.0));
    assert_eq!(evaluate("3 * 5 % 4"), Ok(3.0));
    assert_eq!(evaluate("14 % 4 * 3"), Ok(6.0));
}
