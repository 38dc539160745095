//! What can be wrong with an HRD timetable without refusing it.

use super::line::Line;
use crate::transit::report::{Problem, Problems, problems};

problems! {
    BAD_LINE "bad-line" "the line does not fit the columns of its file, and is ignored"
    CUT_OFF "cut-off" "the last line is short and has no line end; is the file cut off?"
    DUPLICATE "duplicate" "an earlier line has the same key, and wins"
    NOT_READ "not-read" "transfer times for particular operators or lines are not read"
    BAD_BIT_FIELD "bad-bit-field" "not a number and hexadecimal digits that open with the marker bits; the line is ignored"
    SHORT_BIT_FIELD "short-bit-field" "the bit field ends before the period does; it has no service on the other days"
    NO_NAME "missing-value" "the stop has no name; its number is used"
    NO_POSITION "bad-position" "the stop has no coordinates"
    BAD_POSITION "bad-position" "not a longitude and a latitude in degrees; the position counts as unknown"
    UNKNOWN_STOP "unknown-stop" "an unknown stop; the line is ignored"
    UNKNOWN_DAYS "unknown-service" "an unknown bit field; the line is ignored"
    UNKNOWN_TRACK "unknown-track" "a link to a track that is not defined; the track counts as unknown"
    UNUSED_LINK "unknown-trip" "on no day does the first trip arrive (in DURCHBI: end) here and the second leave; the line is ignored"
    ZONE_OF_COUNTRY "default-timezone" "ZEITVS is missing or leaves stops out; they get the time zone of the country that most stop numbers name, unless the `timezone` option is set"
    ODD_ZONE "odd-timezone" "no IANA time zone has these offsets; times are exact, and shown in the nearest zone"
    OLD_SEASONS "old-timezone" "its summer times end long before the period does; standard time holds from then on"
    BAD_TRIP "bad-trip" "the line does not fit the columns (are `hrd_version` and `encoding` right?); the trip is dropped"
    STRAY_LINE "stray-line" "the line belongs to no trip; all up to the next *Z is ignored"
    UNKNOWN_RECORD "unknown-record" "an unknown kind of line, which is ignored"
    THROUGH_COACH "through-coach" "a through coach (*KW), which is left out; the trains that carry it stay"
    ON_DEMAND "on-demand" "a trip without fixed times or stops (*T or +), which is left out"
    TOO_FEW_STOPS "too-few-stops" "the trip has under two stops, and is dropped"
    UNTIMED_END "untimed-end" "the trip's first or last stop has no time; the trip is dropped"
    OPEN_END "open-end" "the trip's last stop has a departure; is the rest cut off?"
    UNTIMED_STOP "bad-time" "a stop without times; the trip passes it"
    BAD_RANGE "bad-range" "the trip has no such part; it is dropped"
    BAD_LABEL_RANGE "bad-range" "the trip has no such part; the line is ignored"
    UNKNOWN_TRIP_DAYS "unknown-service" "an unknown bit field; the trip is dropped"
    NO_DAYS "missing-days" "a part of the trip has no *A VE; the trip is dropped"
    DAYS_TWICE "overlapping-days" "a part of the trip has two *A VE; it runs on the days of both"
    NO_INTERVAL "bad-frequency" "repetitions without an interval; the trip runs once"
    UNKNOWN_DIRECTION "unknown-direction" "an unknown direction; the last stop's name is used"
    UNKNOWN_LINE "unknown-line" "LINIE has no such line; the category's name is used"
    UNKNOWN_CATEGORY "unknown-route-type" "a missing or unknown category, which counts as a bus; set its type in the option `categories`"
    SKIPPED_HOUR "skipped-hour" "the clocks skip this time on one of its days; it is read as standard time"
    MIDNIGHT_WRAP "midnight-wrap" "the time falls by over 12 hours; 24 hours are added from here"
    DECREASING_TIME "decreasing-time" "the time falls; it is raised to the one before"
    TOO_LONG "too-long" "the trip has over 2,000 stops or notes, or runs past 900 hours, and is dropped"
}

/// Where the problems of one file go.
pub struct Log<'a> {
    pub file: &'a str,
    pub problems: &'a mut Problems,
}

impl Log<'_> {
    pub fn add(&mut self, problem: Problem, line: &Line) {
        (self.problems).add(problem, self.file, line.number, line.text.trim_ascii_end());
    }
}
