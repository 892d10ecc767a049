"""The weekly summary."""

from timesheet.clock import format_duration
from timesheet.shifts import total_minutes

STANDARD_WEEK = 40 * 60


def overtime(worked: int) -> int:
    """Return the minutes worked beyond the standard week."""
    return max(0, worked - STANDARD_WEEK)


def weekly_summary(shifts: list[str]) -> str:
    """Return one line with the time worked and the overtime."""
    worked = total_minutes(shifts)
    return f"{format_duration(worked)} worked, {format_duration(overtime(worked))} overtime"
