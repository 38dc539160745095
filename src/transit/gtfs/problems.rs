//! What can be wrong with a GTFS feed without refusing it.

use crate::transit::report::Problem;

macro_rules! problems {
    ($($name:ident $code:literal $message:literal)*) => {
        $(pub const $name: Problem = Problem::new($code, $message);)*
    };
}

problems! {
    LETTER_CASE "letter-case" "a file or column name is not in lower case"
    SEPARATOR "separator" "the cells are not separated by commas"
    EXTRA_CELLS "extra-cells" "more cells than columns, perhaps from a comma outside quotes; the rest is ignored"
    MISSING_VALUE "missing-value" "a required cell is empty; the row is dropped"
    DUPLICATE "duplicate" "an earlier row has the same key, and wins"
    BAD_VALUE "bad-value" "not one of the column's values; the default is used"
    BAD_NUMBER "bad-number" "a required number is not one; the row is dropped"
    BAD_COLOR "bad-color" "not six hexadecimal digits; a leading # is taken off, else the default is used"
    DEFAULT_ZONE "bad-timezone" "an empty or unknown time zone; the `timezone` option or another agency's is used"
    BAD_STOP_ZONE "bad-timezone" "an unknown time zone; the station's or the agency's is used"
    MIXED_ZONES "mixed-timezones" "agencies have different time zones; each route uses its own agency's"
    BAD_POSITION "bad-position" "no valid position; the station's is used, if there is one"
    SWAPPED "swapped-position" "latitude and longitude swapped? The position counts as unknown"
    BAD_PARENT "bad-parent" "the parent is unknown or of the wrong type; the link is cleared"
    UNKNOWN_AGENCY "unknown-agency" "an empty or unknown agency; the only one or a placeholder is used"
    UNKNOWN_ROUTE_TYPE "unknown-route-type" "not a known route type; its mode is `other`"
    BAD_DATE "bad-date" "not a date as YYYYMMDD, or an end before its start; the row is dropped"
    DATE_SPELLING "date-spelling" "not written as YYYYMMDD, but understood"
    BAD_CALENDAR "bad-calendar" "a weekday is not 0 or 1, or an exception not 1 or 2; the row is dropped"
    ADDED_AND_REMOVED "added-and-removed" "a date is both added and removed; it is removed"
    UNKNOWN_ROUTE "unknown-route" "an unknown or dropped route; the row is dropped"
    UNKNOWN_SERVICE "unknown-service" "an unknown or dropped service; the trip is dropped"
    UNKNOWN_SHAPE "unknown-shape" "an unknown shape; the link is cleared"
    UNKNOWN_STOP "unknown-stop" "an unknown stop; the row is dropped"
    UNKNOWN_TRIP "unknown-trip" "an unknown trip; the row is dropped"
    OF_DROPPED_TRIP "dropped-trip" "the row's trip is dropped, and the row with it"
    STATION_AS_STOP "station-as-stop" "a trip calls at a station or entrance, which is used as a stop"
    ON_DEMAND "on-demand" "a GTFS-Flex row; it is exported, but gives no departure"
    BAD_TIME "bad-time" "not a time; it counts as empty"
    TIME_SPELLING "time-spelling" "not written as H:MM:SS, but understood"
    DUPLICATE_SEQUENCE "duplicate-sequence" "a trip has this stop_sequence twice; both are kept, in file order"
    MIDNIGHT_WRAP "midnight-wrap" "the time falls by over 12 hours; 24 hours are added from here"
    DECREASING_TIME "decreasing-time" "the time falls; it is raised to the one before"
    TOO_FEW_STOPS "too-few-stops" "the trip has under two stops, and is dropped"
    UNTIMED_END "untimed-end" "the trip's first or last stop has no time; the trip is dropped"
    TOO_LONG "too-long" "the trip runs past 1,000 hours, and is dropped"
    BAD_FREQUENCY "bad-frequency" "no positive headway, or no end after its start; the row is dropped"
    NO_FREQUENCY "no-frequency" "all of the trip's frequencies are dropped, so it does not run"
    TINY_HEADWAY "tiny-headway" "a headway under 30 seconds"
    OVERLAP "overlapping-frequencies" "two frequencies of a trip overlap; both are kept"
    BAD_POINT "bad-point" "a shape point without valid position or number; it is dropped"
}
