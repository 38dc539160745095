//! Times are those on each stop's own clocks.

use super::*;

#[test]
fn the_night_when_the_clocks_go_forward() {
    let set = sample().trip(&[], "1 - 2530, 2 2705 2706, 3 2720 -");
    let set = set.line("FPLAN", &trip(2, &[], "3 - 0030, 4 0040 -"));
    (set.load(&[]).reports(&[]))
        .leaves(A, "2026-03-29", &["01:30+01 IR Celle"])
        .leaves(B, "2026-03-28", &["03:06+01 IR Celle"])
        .leaves(B, "2026-03-29", &["03:06+02 IR Celle"])
        .leaves(C, "2026-03-29", &["00:30+01 IR Dorf"])
        .leaves(C, "2026-03-30", &["00:30+02 IR Dorf"]);
}

#[test]
fn a_skipped_time_is_read_as_standard_time() {
    let set = sample().trip(&[], "1 - 0250, 2 0305 0305, 3 0400 -");
    (set.load(&[]).reports(&["skipped-hour FPLAN 1 4"]))
        .leaves(A, "2026-03-29", &["03:50+02 IR Celle"])
        .leaves(B, "2026-03-29", &["03:50+02 IR Celle"])
        .leaves(B, "2026-03-30", &["03:05+02 IR Celle"]);
}

#[test]
fn a_skipped_arrival_does_not_delay_a_run_that_begins_there() {
    let notes = ["*A VE 8500001 8500002 000001", "*A VE 8500002 8500003"];
    let set = sample().trip(&notes, "1 - 0100, 2 0250 0305, 3 0400 -");
    (set.load(&[]).reports(&[])).leaves(B, "2026-03-29", &["03:05+02 IR Celle"]);
}

#[test]
fn a_time_that_comes_twice_is_the_first_that_keeps_the_order() {
    let stops = "1 - 0030, 2 0250 0255, 3 0205 0206, 4 0310 -";
    let set = sample().trip(&["*A VE                 000003"], stops);
    (set.line("BITFELD", &bit_field(3, &[216]))
        .load(&[])
        .reports(&[]))
    .leaves(A, "2026-10-25", &["00:30+02 IR Dorf"])
    .leaves(B, "2026-10-25", &["02:55+02 IR Dorf"])
    .leaves(C, "2026-10-25", &["02:06+01 IR Dorf"]);
}

#[test]
fn a_trip_crosses_time_zones() {
    let set = sample()
        .line("ZEITVS", "8000000 0000000\n2100000 +0300")
        .line("BAHNHOF", "2100001     Brest")
        .line("BFKOORD_GEO", "2100001  23.680000  52.100000")
        .trip(&[], "2100001 - 0106, 1 0018 0030, 2 0100 -");
    let loaded = (set.load(&[]).reports(&[]))
        .leaves("Brest", MONDAY, &["01:06+03 IR Büren"])
        .leaves(A, MONDAY, &["00:30+01 IR Büren"])
        .leaves("Brest", "2026-07-01", &["01:06+03 IR Büren"])
        .leaves(A, "2026-07-01", &["00:30+02 IR Büren"]);
    assert_eq!(
        loaded.exported("agency.txt", "agency_timezone"),
        ["Europe/Zurich"]
    );
    assert_eq!(
        loaded.exported("stops.txt", "stop_timezone")[3..],
        ["", "Europe/Minsk"]
    );
}

#[test]
fn a_second_line_adds_a_season() {
    let set = sample().file(
        "ZEITVS",
        "0000800 +0100\n0000800 +0200 29032026 0200 25102026 0300",
    );
    let loaded = set.load(&[]).reports(&[]).runs_as_usual();
    loaded.leaves(A, "2026-07-01", &["08:00+02 IR Celle"]);
}

#[test]
fn offsets_that_no_zone_has_are_kept() {
    let set = sample().file("ZEITVS", "0000000 +0100 +0200 01072026 0200 08072026 0300");
    (set.load(&[]).reports(&["odd-timezone ZEITVS 1 1"]))
        .leaves(A, "2026-06-30", &["08:00+01 IR Celle"])
        .leaves(A, "2026-07-01", &["07:00+01 IR Celle"]);
    let set = sample().file("ZEITVS", "0000000 +0100 +0200 30032025 0200 26102025 0300");
    set.load(&[]).reports(&["old-timezone ZEITVS 1 1"]);
}

#[test]
fn without_offsets_the_zone_is_the_option_or_the_country() {
    let set = sample().without("ZEITVS");
    set.load(&[])
        .reports(&["default-timezone ZEITVS 1 0"])
        .runs_as_usual();
    let local = set.map(|name, text| (name.into(), latin1(&text.replace("85000", "01000"))));
    local.is_refused(&[], "set this feed's `timezone` option");
    let loaded = local.load(&["timezone=America/Chicago"]).reports(&[]);
    loaded.leaves("Aach", MONDAY, &["08:00-05 IR Celle"]);
}

#[test]
fn bad_offsets_refuse_the_set() {
    for line in [
        "0000000 +01",
        "0000000 +0100 +0200 29032026 0200",
        "0000000 0000000",
    ] {
        let set = sample().file("ZEITVS", &format!("% Offsets\n{line}"));
        set.is_refused(&[], "ZEITVS line 2");
    }
}
