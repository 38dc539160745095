//! Files that are cut off or garbled.

use std::fs;

use mimport::formats::events::Events;
use mimport::transit::{self, Options};
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::fuzz::damage::{cases, damage};
use crate::support::{Run, seeded};

/// A set with every kind of file.
fn full() -> Set {
    let notes = [
        "*Z 00002 000011       002 060",
        "*A VE 8500003 8500004 000001  00835  00850",
        "*A VE 8500004 8500001 000002",
        "*L #0000001 8500003 8500001",
        "*R H R000001 8500003 8500004",
    ];
    sample()
        .line(
            "FPLAN",
            &trip(2, &notes, "3 - 0835, 4 0850 -0851 00003 000012, 1 2610 -"),
        )
        .line("ZEITVS", "8500004 +0000 +0100 29032026 0100 25102026 0200")
        .file(
            "GLEIS",
            "8500002 00001 000011 1        0811 000001\n8500003 00002 000011 2        0835 000002",
        )
        .file(
            "DURCHBI",
            "00001 000011 8500003 00002 000011 000001\n00001 000011 8500003 00002 000011 000002",
        )
        .file("METABHF", "8500001 8500002 007")
        .file("UMSTEIGB", "9999999 02 02")
        .file("UMSTEIGZ", "8500003 00001 000011 00002 000011 004")
        .file("RICHTUNG", "R000001 Süden")
        .file("LINIE", "0000001 N T S1\n0000001 B 255 016 000")
        .file(
            "BETRIEB_DE",
            "00007 K 'R' L 'Rail' V 'Railway'\n00007 : 000011",
        )
}

/// The `file line N` of each problem, or the error, when one file has other bytes.
fn complaints(space: &Space, name: &str, bytes: &[u8]) -> String {
    space.write(&format!("in/{name}"), bytes);
    fs::create_dir_all(space.path("feed")).unwrap();
    let (source, folder) = (space.path("in"), space.path("feed"));
    match transit::import(&source, &Options::default(), &folder, &Events::default()) {
        Ok(report) => {
            let cases = report.problems.cases().iter();
            cases
                .map(|it| format!("{} line {}: {}\n", it.file, it.first_line, it.problem.code))
                .collect()
        }
        Err(error) => format!("{error:#}"),
    }
}

#[test]
fn a_cut_inside_a_line_is_reported_with_its_file_and_line() {
    let set = full();
    set.load(&[]).reports(&[]);
    for name in
        "FPLAN ECKDATEN BITFELD BFKOORD_GEO GLEIS DURCHBI METABHF UMSTEIGB ZEITVS".split(' ')
    {
        let (space, bytes) = (set.write(), &set.0[name]);
        let lines = bytes.iter().filter(|byte| **byte == b'\n').count();
        let last_line = bytes[..bytes.len() - 1]
            .iter()
            .rposition(|byte| *byte == b'\n');
        let first_cut = if name == "FPLAN" {
            0
        } else {
            last_line.map_or(0, |end| end + 1)
        };
        for cut in first_cut + 1..bytes.len() - 1 {
            let line = bytes[..cut].iter().filter(|byte| **byte == b'\n').count() + 1;
            let (kept, lost) = bytes.split_at(cut);
            // These leave what a whole file could hold.
            let is_whole = kept.ends_with(b"\n")
                || kept.ends_with(b"%")
                || (name == "BITFELD" && lost.iter().all(|it| b"0\n".contains(it)))
                || (name == "ZEITVS" && kept.trim_ascii_end().ends_with(b"+0000"));
            if !is_whole {
                let found = complaints(&space, name, kept);
                let is_named = |line| found.contains(&format!("{name} line {line}:"));
                assert!(
                    (1..=line.min(lines)).any(is_named),
                    "{name} cut at {cut}: {found}"
                );
            }
        }
    }
}

#[test]
fn a_cut_between_the_lines_of_a_trip_is_reported() {
    let set = sample();
    let (space, lines) = (set.write(), set.0["FPLAN"].chunks(60).count());
    for kept in 1..lines {
        let found = complaints(&space, "FPLAN", &set.0["FPLAN"][..kept * 60]);
        assert!(found.contains("FPLAN line"), "after line {kept}: {found}");
    }
}

#[test]
fn a_garbled_line_is_reported_with_its_file_and_line() {
    let set = full();
    for (name, bytes) in &set.0 {
        let space = set.write();
        let lines = Vec::from_iter(bytes.split_inclusive(|byte| *byte == b'\n'));
        for at in 0..lines.len() {
            for garbage in [
                &b"<html><body>Gateway timeout</body></html>\n"[..],
                b"\0\0\xff\xfe\x01\n",
            ] {
                let garbled = [&lines[..at], &[garbage], &lines[at + 1..]]
                    .concat()
                    .concat();
                let found = complaints(&space, name, &garbled);
                assert!(
                    found.contains(&format!("{name} line {}:", at + 1)),
                    "{name}, {at}: {found}"
                );
            }
        }
    }
}

/// Loads a set with the binary, which must end soon, in little memory, and without a panic.
fn survives(set: &Set) -> (Space, Run) {
    let space = set.write();
    let run = space.run_capped(&[
        "step", "feed", "--in", "in", "--out", "feed", "--with", "name=f",
    ]);
    assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
    (space, run)
}

#[test]
fn a_small_file_cannot_expand_without_bound() {
    let stops = Vec::from_iter((0..1500).map(|at| format!("{} 0800 0800", at % 4 + 1))).join(", ");
    let trip = trip(1, &["*Z 00001 000011       999 001"], &stops);
    let set = sample()
        .file("FPLAN", &trip)
        .file("GLEIS", "8500001 00001 000011 1             000001");
    survives(&set)
        .1
        .says("FPLAN line 1: this trip and those just before it expand");
}

const LIKELY: &str = "[0-9]{1,3}|9{1,7}|0{1,7}| {1,7}|[-+#*%$:!'\n\rüF€]|\n\\*(Z|A VE|G|L|R|KW) ";

proptest! {
    #![proptest_config(seeded(cases(300)))]

    #[test]
    fn fuzz_finds_no_panic_hang_or_runaway_memory(
        is_5_40 in any::<bool>(),
        damages in prop::collection::vec((any::<Index>(), damage(LIKELY)), 1..12),
    ) {
        let mut set = full();
        if is_5_40 {
            let widen = |text: &str| text.replace("*Z ", "*Z 0").replace(" 00001 0", " 000001 0");
            set = set.map(|name, text| (name.into(), widen(text).into()));
        }
        for (place, damage) in damages {
            let mut at = place.index(set.0.values().map(|file| file.len() + 1).sum());
            for file in set.0.values_mut() {
                if at <= file.len() {
                    damage.apply(file, at);
                    break;
                }
                at -= file.len() + 1;
            }
        }
        let (space, run) = survives(&set);
        if run.code == Some(0) {
            assert_round_trip(&space, "feed");
        }
    }
}
