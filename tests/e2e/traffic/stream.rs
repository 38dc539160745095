//! `mimport traffic stream` on standard input.

use std::io::Write;
use std::process::{Child, Stdio};

use super::stream;
use crate::fleet::{
    DAY, HOUR, MORNING, Probe, agreement, built, chance, circling, csv, fleet, lines, rows,
};
use crate::support::{Run, Space, eventually};

/// Three hours across midnight.
fn night() -> Vec<Probe> {
    fleet(60, MORNING + 14 * HOUR + 1800, 3 * HOUR, 60)
}

#[track_caller]
fn assert_agrees(space: &Space, folder: &str) {
    let (live, batch) = (rows(&space.tree(folder)), rows(&space.tree("data/tiles")));
    let share = agreement(&live, &batch);
    assert!(
        share >= 0.99 && batch.len() > 20,
        "{share} of {} and {}",
        live.len(),
        batch.len()
    );
}

fn start(space: &Space, args: &[&str]) -> Child {
    let mut command = space.command(&["traffic", "stream", "--json", "-o", "live"]);
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn feed(child: &mut Child, probes: &[Probe]) {
    let text = lines(probes, Probe::json);
    child
        .stdin
        .as_mut()
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

#[test]
fn it_agrees_with_the_batch_on_probes_out_of_order_and_twice() {
    let mut probes = night();
    let space = built(&probes, "");
    probes.extend(night().into_iter().step_by(3));
    let mut number = 0..;
    probes.sort_by_cached_key(|it| it.time + chance(number.next(), 600));
    let summary = stream(&space, csv(&probes), &["-o", "live"])
        .success()
        .json();
    assert_eq!(summary["late_probes"], 0);
    assert_agrees(&space, "live");

    let first = space.tree("live");
    stream(&space, csv(&probes), &["-o", "live", "-j", "1"]).success();
    assert!(
        space.tree("live") == first,
        "a replay must write the same files"
    );
}

#[test]
fn it_takes_the_reporters_flags() {
    let rules = "rules.tiles.with = { quantisation = 600, privacy = 3, source = 'acme' }\nrules.matches.with.transition_levels = [0]";
    let space = built(&night(), rules);
    let text = lines(&night(), |it| {
        format!("{:.6} {:.6} {} {} 5", it.lat, it.lon, it.time, it.vehicle)
    });
    let formatter = r",sv,\s+,3,0,1,2,4";
    let short = "-q -o short -m auto -r 0,1 -x 0 -p 3 -q600 -i 600 -s acme -d 600 -u unused -f import.toml -f";
    let long = "--output-location long --mode car --reports 1 --transitions 0 --privacy 3 --quantisation 600 \
        --flush-interval 600 --source acme --duration 600 --reporter-url unused --formatter";
    for flags in [short, long] {
        stream(
            &space,
            &text,
            &Vec::from_iter(flags.split(' ').chain([formatter])),
        )
        .success();
    }
    assert_agrees(&space, "short");
    assert!(space.tree("short") == space.tree("long"));
    assert!(
        space
            .tree("short")
            .keys()
            .all(|path| path.contains("/acme."))
    );
    for flags in [
        "-q 59",
        "-p 0",
        "-r 3",
        "-m bus",
        "--with sigma=1",
        "-t a,b",
        "-t a",
    ] {
        stream(
            &space,
            "",
            &Vec::from_iter(flags.split(' ').chain(["-o", "x"])),
        )
        .exits(2);
    }
}

#[test]
fn a_period_closes_by_the_times_of_the_probes_and_takes_no_more() {
    let probes = fleet(20, MORNING, 1200, 20);
    let space = built(&probes, "");
    let mut child = start(&space, &["--lateness", "300"]);
    feed(&mut child, &probes);
    feed(&mut child, &fleet(2, MORNING + HOUR + 400, 1, 4));
    eventually("the hour is written", || {
        rows(&space.tree("live")) == rows(&space.tree("data/tiles"))
    });
    let late = circling("slow", MORNING, 2);
    feed(&mut child, &late);
    let run = Run::from(child.wait_with_output().unwrap())
        .success()
        .says("came too late");
    assert_eq!(run.json()["late_probes"], late.len());
    assert_agrees(&space, "live");
}

#[test]
fn wrong_clocks_close_nobodys_period() {
    let mut probes = night();
    let (space, middle) = (built(&probes, ""), probes.len() / 2);
    for (at, jump) in [
        (0, 9000 * DAY),
        (500, 2 * HOUR),
        (900, -9000 * DAY),
        (middle, 30 * DAY),
    ] {
        probes.insert(
            at,
            Probe {
                time: probes[at].time + jump,
                ..probes[at].clone()
            },
        );
    }
    probes.splice(middle..middle, circling("wrong", MORNING + 3 * DAY, 40));
    stream(&space, csv(&probes), &["-o", "live"]).success();
    assert_agrees(&space, "live");
}

#[test]
fn silence_writes_the_open_tiles_and_later_probes_still_join_them() {
    let probes = fleet(30, MORNING, 1200, 30);
    let (space, (first, second)) = (built(&probes, ""), probes.split_at(probes.len() / 2));
    let mut child = start(&space, &["-i", "1"]);
    feed(&mut child, first);
    eventually("the open hour is written", || space.tree("live").len() == 4);
    feed(&mut child, second);
    Run::from(child.wait_with_output().unwrap()).success();
    assert_eq!(space.tree("live").len(), 4);
    assert_agrees(&space, "live");
}

#[test]
fn a_second_run_in_the_same_period_adds_to_the_first() {
    let space = built(&fleet(20, MORNING, 600, 20), "");
    stream(&space, space.read("probes.csv"), &["-o", "live"]).success();
    stream(
        &space,
        csv(&fleet(20, MORNING + 1800, 600, 20)),
        &["-o", "live"],
    )
    .success();
    assert_eq!(
        rows(&space.tree("live")).len(),
        2 * rows(&space.tree("data/tiles")).len()
    );
}

#[test]
fn endless_new_ids_push_out_each_other_and_not_the_vehicles_that_drive() {
    let probes = fleet(10, MORNING, 300, 30);
    let (space, mut ids) = (built(&probes, ""), 0..);
    let mut flood = Vec::new();
    for probe in probes {
        let strangers = ids.by_ref().take(40).map(|id| Probe {
            vehicle: id.to_string(),
            ..probe.clone()
        });
        flood.extend(strangers.chain([probe.clone()]));
    }
    let run = stream(&space, csv(&flood), &["-o", "live", "--buffer", "12000"]).success();
    assert!(run.json()["evicted_traces"].as_u64() > Some(100));
    run.says("raise --buffer");
    assert_agrees(&space, "live");
}

#[test]
fn input_without_a_good_row_is_an_error_and_no_input_is_not() {
    let space = built(&circling("van", MORNING, 2), "");
    stream(&space, "", &["-o", "live"]).success();
    stream(&space, "van|1|47|8\n", &["-o", "live"])
        .exits(1)
        .says("set a formatter string");
    stream(&space, "{\"id\": 1}\n", &["-o", "live"])
        .exits(1)
        .says("no good row: line 1");
    let mut child = start(&space, &["-d", "1"]);
    let _open = child.stdin.take();
    Run::from(child.wait_with_output().unwrap()).success();
}
