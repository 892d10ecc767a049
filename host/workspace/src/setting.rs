//! Limits that an environment variable can move.

/// `default` where the variable is unset, or is no such value.
pub fn setting<T: std::str::FromStr>(variable: &str, default: T) -> T {
    std::env::var(variable).ok().and_then(|value| value.trim().parse().ok()).unwrap_or(default)
}
