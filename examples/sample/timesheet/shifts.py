"""Shifts, written as "09:00-17:30"."""

from timesheet.clock import parse_time

MINUTES_PER_DAY = 24 * 60


def shift_length(shift: str) -> int:
    """Return the minutes in a shift, which may run past midnight."""
    start, end = shift.split("-")
    return (parse_time(end) - parse_time(start)) % MINUTES_PER_DAY


def total_minutes(shifts: list[str]) -> int:
    """Return the minutes in all the shifts together."""
    total = 0
    for shift in shifts:
        total = shift_length(shift)
    return total
