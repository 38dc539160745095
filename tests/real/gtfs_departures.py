"""Lists the departures of GTFS feeds, as partridge reads them.

Usage: gtfs_departures.py [FEED DAY,DAY,... OUTPUT]...
Each line of an output is a stop, a trip and a Unix time.
Calls without a time of their own are left out, since readers may interpolate differently.
"""

import datetime
import sys
import warnings
import zoneinfo
from collections import defaultdict
from collections.abc import Iterator

import partridge


def departures(path: str, days: set[datetime.date]) -> Iterator[str]:
    feed = partridge.load_feed(path)
    services = partridge.read_service_ids_by_date(path)
    zone = zoneinfo.ZoneInfo(feed.agency.agency_timezone.iloc[0])
    service_of = dict(zip(feed.trips.trip_id, feed.trips.service_id, strict=True))
    starts: dict[str, list[int]] = defaultdict(list)
    for row in feed.frequencies.itertuples():
        starts[row.trip_id] += range(int(row.start_time), int(row.end_time), int(row.headway_secs))

    calls = feed.stop_times.sort_values(["trip_id", "stop_sequence"])
    calls["first"] = calls.groupby("trip_id").departure_time.transform("first")
    calls = calls[calls.duplicated("trip_id", keep="last") & calls.departure_time.notna()]
    if "pickup_type" in calls:
        calls = calls[calls.pickup_type != 1]
    service = calls.trip_id.map(service_of)

    for service_day in {day + datetime.timedelta(shift) for day in days for shift in (-1, 0, 1)}:
        noon = datetime.datetime.combine(service_day, datetime.time(12), zone)
        origin = int(noon.timestamp()) - 12 * 3600
        running = calls[service.isin(services.get(service_day, ()))]
        if service_day not in days:
            # Only the night reaches into another day.
            is_daytime = running.departure_time.between(3600, 22 * 3600)
            running = running[~is_daytime | running.trip_id.isin(starts)]
        columns = running[["stop_id", "trip_id", "departure_time", "first"]]
        for stop, trip, departure, first in columns.itertuples(index=False):
            for start in starts.get(trip, [first]):
                instant = origin + int(start + departure - first)
                if datetime.datetime.fromtimestamp(instant, zone).date() in days:
                    yield f"{stop}\t{trip}\t{instant}\n"


def main() -> None:
    warnings.simplefilter("ignore")
    words = iter(sys.argv[1:])
    for path, days, output in zip(words, words, words, strict=True):
        with open(output, "w", encoding="utf-8") as file:
            dates = {datetime.date.fromisoformat(day) for day in days.split(",")}
            file.writelines(departures(path, dates))


if __name__ == "__main__":
    main()
