"""Sentences on what a model might misread in a metric's rows."""

from datetime import date

from specwire.settings.metrics import aggregates_of
from specwire.sources.sql.metrics.calendar import DAY, first_day
from specwire.sources.sql.metrics.figures import Figures
from specwire.sources.sql.metrics.request import MetricRequest


def notices_on(
    request: MetricRequest, current: Figures, previous: Figures, row_count: int, today: date
) -> list[str]:
    # The model that words the answer needs the units, and may no longer be shown the tool.
    notices = [f"{name}: {current.metrics[name].description}" for name in request.metrics]
    dates, grain = request.dates, request.grain
    parts = (each for name in request.metrics for each in aggregates_of(name, current.metrics))
    if dates:
        notices.append(f"The figures are for the days {dates}.")
    elif not grain and any(current.metrics[each].time for each in parts):
        notices.append("The figures are for all dates.")
    for name, values in request.where.items():
        if len(values) > 1 and name not in request.by:
            notices.append(
                f"Each figure is for all those values of {name} together. For a figure of each,"
                f' call again with "by": ["{name}"].'
            )
    if (dates or grain) and dates.holds(today):
        notices.append("The period is not over, and today's figures may still grow. Say so.")
    edges = [day for day in (dates.start, dates.end) if day and day != today + DAY]
    if grain and any(first_day(day, grain) != day for day in edges):
        notices.append(f"The first or the last {grain} is only partly in the period.")
    if not current.groups:
        notices.append("No rows match, so say that nothing is recorded.")
    if request.shift:
        earlier = f"the days {dates.shifted(-request.shift)}"
        if grain:
            is_yearly = request.compare == "previous_year"
            earlier = f"the same days of the {'year' if is_yearly else grain} before each row"
        empty = ", for which nothing is recorded" * (not previous.groups)
        notices.append(f"_previous is for {earlier}{empty}.")
    if request.top and row_count < len(current.groups):
        notices.append(
            f'These are only {row_count} of the {len(current.groups)} rows. For all, omit "top".'
        )
    if request.top and row_count > abs(request.top):
        notices.append("There is a tie for the last place, so all that share it are shown.")
    if request.top < 0 and request.dimensions:
        notices.append("A group that has no rows at all is not ranked.")
    return notices
