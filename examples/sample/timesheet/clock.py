"""Times of day and durations, both held as minutes."""


def parse_time(text: str) -> int:
    """Return the minutes since midnight of a time such as "09:30"."""
    hours, minutes = (int(part) for part in text.split(":"))
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        raise ValueError(f"not a time of day: {text}")
    return hours * 60 + minutes


def format_duration(total: int) -> str:
    """Return a number of minutes in the form "7h 05m"."""
    hours, minutes = divmod(total, 60)
    return f"{hours}h {minutes:02d}m"
