//! Small inputs that ask for endless time or memory. Each runs under a cap on both.

use std::io::Write;
use std::sync::LazyLock;

use flate2::write::GzEncoder;

use crate::http::{Server, isolate};
use crate::pbf::{blob, field, frame, number};
use crate::support::{BINARY, Run, Space, capped, repository};
use crate::town::{Files, town_feed, town_zip, zip};

const LARGE: usize = 80 << 20;
const EXPANDS: &str = "over 250 times its size";
const TRANSIT: &str = "include = ['mimport:transit']\ninputs.timetables = 'f.zip'";

/// The town's feed, with one row so many times that it expands a thousandfold.
static BOMB: LazyLock<Vec<u8>> = LazyLock::new(|| feed_with("stops.txt", &"a\n".repeat(LARGE / 2)));

fn feed_with(file: &str, rows: &str) -> Vec<u8> {
    let mut files = town_feed();
    files.get_mut(file).unwrap().extend(rows.as_bytes());
    zip(&files)
}

fn zip_of(name: &str, content: Vec<u8>) -> Vec<u8> {
    zip(&Files::from([(name.into(), content)]))
}

fn build_feed(feed: &[u8]) -> (Space, Run) {
    let space = Space::with_config(TRANSIT);
    let run = space.write("f.zip", feed).run_capped(&["build"]);
    (space, run)
}

fn walking_graph(map: &[u8], tile: Option<Vec<u8>>) -> Run {
    let space = Space::new();
    let mut args = vec!["step", "ppr", "--in", "osm=map", "--out", "out"];
    if let Some(tile) = tile {
        space.write("tile.zip", tile);
        args.extend(["--in", "dem=tile.zip"]);
    }
    space.write("map", map).run_capped(&args)
}

fn plan(config: &str) -> Run {
    Space::with_config(config).run_capped(&["plan"])
}

fn numbers(count: usize) -> String {
    format!("{:?}", Vec::from_iter(0..count))
}

#[test]
fn a_zip_that_expands_a_thousandfold_is_refused() {
    assert!(BOMB.len() * 900 < LARGE);
    for feed in [BOMB.clone(), zip_of("inner.zip", BOMB.clone())] {
        let (space, run) = build_feed(&feed);
        run.exits(1).says("f.zip").says(EXPANDS);
        let discovering = space.run_capped(&["plan", "--from", "f.zip"]);
        discovering.exits(2).says(EXPANDS);
    }
    build_feed(&zip_of("inner.zip", vec![0; LARGE]))
        .1
        .exits(1)
        .says(EXPANDS);
}

#[test]
fn a_zip_cannot_hide_its_size() {
    let mut feed = BOMB.clone();
    let rows = town_feed()["stops.txt"].len();
    let size = ((rows + LARGE) as u32).to_le_bytes();
    for at in Vec::from_iter(memchr::memmem::find_iter(&feed, &size)) {
        feed[at..at + 4].copy_from_slice(&(rows as u32).to_le_bytes());
    }
    build_feed(&feed).1.exits(1).says("stops.txt");
}

#[test]
fn a_million_blank_rows_are_no_bomb() {
    build_feed(&feed_with("stops.txt", &",,,,,\r\n".repeat(1 << 20)))
        .1
        .success();
}

#[test]
fn a_download_that_expands_a_thousandfold_leaves_the_last_good_one() {
    let server = Server::start();
    let url = server.file("/f.zip", town_zip());
    let space = Space::with_config(&format!(
        "rules.f = {{ url = '{url}', refresh = 'always', with.expect = 'gtfs' }}"
    ));
    let build = || {
        Run::of(
            isolate(&mut capped(BINARY, 1))
                .arg("build")
                .current_dir(space.root()),
        )
    };
    build().success();
    server.file("/f.zip", BOMB.clone());
    build().exits(1).says(EXPANDS);
    assert_eq!(space.tree("data/f")["f.zip"], town_zip());
}

#[test]
fn an_elevation_tile_may_be_all_sea_but_not_of_any_size() {
    let map = std::fs::read(repository("examples/town/town.osm")).unwrap();
    let sea = ["N47E008.hgt", "N46E008.hgt", "N46E007.hgt"];
    let sea = sea.map(|name| (name.to_owned(), vec![0; 2 * 3601 * 3601]));
    walking_graph(&map, Some(zip(&sea.into()))).success();
    let run = walking_graph(&map, Some(zip_of("N47E008.hgt", vec![0; LARGE])));
    run.exits(1).says("an SRTM tile has");
}

#[test]
fn a_map_that_claims_gigabytes_is_refused() {
    let header = blob("OSMHeader", b"");
    let claims = |size: usize, compression: u8| {
        let blob = [vec![2 << 3], number(size), field(compression, b"x")].concat();
        frame("OSMData", blob.len(), &blob)
    };
    let endless_string = [vec![(1 << 3) | 2], number(3 << 30)].concat();
    for (block, message) in [
        (frame("OSMData", 3 << 30, b"x"), "damaged"),
        (u32::MAX.to_be_bytes().to_vec(), "damaged"),
        (claims(3 << 30, 3), "more than 32 MiB"),
        (claims(1 << 60, 6), "more than 32 MiB"),
        (blob("OSMData", &endless_string), "cannot decode the block"),
    ] {
        walking_graph(&[&header[..], &block].concat(), None)
            .exits(1)
            .says(message);
    }
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(b"<osm>")
        .and_then(|()| gzip.write_all(&vec![b' '; LARGE]))
        .unwrap();
    walking_graph(&gzip.finish().unwrap(), None)
        .exits(1)
        .says(EXPANDS);
}

#[test]
fn a_headway_of_zero_is_reported_and_endless_runs_are_refused() {
    let (space, run) = build_feed(&feed_with(
        "frequencies.txt",
        "tram-east,23:00:00,23:30:00,0\n",
    ));
    run.success();
    assert!(
        space
            .read("data/feed/f/report.json")
            .contains("bad-frequency")
    );
    let rows = "tram-east,00:00:00,999:00:00,1\n".repeat(300);
    let (_, run) = build_feed(&feed_with("frequencies.txt", &rows));
    run.exits(1).says("frequencies.txt expands to");
}

#[test]
fn a_calendar_may_run_to_the_year_9999() {
    let mut files = town_feed();
    let mut add = |file: &str, rows: String| files.get_mut(file).unwrap().extend(rows.as_bytes());
    for id in 0..2000 {
        add(
            "calendar.txt",
            format!("s{id},1,1,1,1,1,1,1,19000101,99991231\n"),
        );
    }
    let trips = String::from_utf8(files["trips.txt"].clone()).unwrap();
    let mut rows: Vec<Vec<&str>> = trips.lines().map(|row| row.split(',').collect()).collect();
    let service = rows[0].iter().position(|it| *it == "service_id").unwrap();
    rows[1..].iter_mut().for_each(|row| row[service] = "s0");
    let rows: Vec<String> = rows.iter().map(|row| row.join(",")).collect();
    files.insert("trips.txt".into(), rows.join("\n").into());
    let (space, run) = build_feed(&zip(&files));
    run.success();
    assert_eq!(
        space.read_json("data/feed/f/report.json")["last_day"],
        "9999-12-31"
    );
    let ask = |date| space.run_capped(&["query", "departures", "Central Station", "--date", date]);
    ask("9999-06-01").success().prints("tram-east");
    ask("9999-12-31");
    space.run_capped(&["report", "-o", "report.html"]).success();
}

#[test]
fn includes_may_loop_but_not_nest_or_grow_without_end() {
    let space = Space::with_config("include = ['a.toml', 'loop/loop/*.toml']");
    space.write("a.toml", "include = ['*.toml']\nrules.r.run = 'true'");
    std::os::unix::fs::symlink(".", space.path("loop")).unwrap();
    space
        .run_capped(&["plan"])
        .success()
        .prints("data/r.finished");

    let space = Space::with_config("include = '0.toml'");
    for file in 0..100 {
        space.write(
            &format!("{file}.toml"),
            format!("include = '{}.toml'", file + 1),
        );
    }
    space
        .run_capped(&["plan"])
        .exits(2)
        .says("nest more than 64");
    let endless = std::fs::File::create(space.path("0.toml")).unwrap();
    endless.set_len(1 << 40).unwrap();
    space
        .run_capped(&["plan"])
        .exits(2)
        .says("larger than 64 MiB");
    plan(&format!("vars.a = {}", "[".repeat(100_000))).exits(2);
    plan(&format!("rules.r.run = '{}'", "$(".repeat(100_000)))
        .exits(2)
        .says("nests more than");
}

#[test]
fn lists_cannot_multiply_to_a_billion() {
    let (list, cube) = (numbers(1000), "{vars.a}{vars.a}{vars.a}");
    let fields = format!("each = [{{ name = 'x', a = {list} }}]");
    for keys in [
        format!("each = '{cube}*', run = 'true'"),
        format!("each = '{cube}.csv', run = 'true'"),
        format!("in = '{cube}', run = 'true'"),
        format!("out = '{cube}', run = 'true'"),
        format!("run = ['echo', '{cube}']"),
        format!(
            "{fields}, run = ['echo', '{}']",
            cube.replace("vars", "item")
        ),
    ] {
        let run = plan(&format!("vars.a = {list}\nrules.r = {{ {keys} }}"));
        run.exits(2).says("more than 1000000 combinations");
    }
    // In a script the entries are joined, and nothing multiplies.
    plan(&format!("vars.a = {list}\nrules.r.run = 'echo {cube}'")).success();
    let (list, each) = (numbers(50_000), vec!["{vars.a}"; 20_000]);
    let run = plan(&format!(
        "vars.a = {list}\nrules.r = {{ each = {each:?}, run = 'true' }}"
    ));
    run.exits(2).says("more than 5000000 items");
}

#[test]
fn a_generated_list_cannot_be_endless() {
    for (list, command, message) in [
        (
            "l.csv",
            "(echo name; seq 5000001) > {out}",
            "more than 5000000 items",
        ),
        ("l.csv", "seq -s, 100000 > {out}", "more than 4096 fields"),
        ("l.json", "truncate -s 1025M {out}", "larger than 1 GiB"),
    ] {
        let space = Space::with_config(&format!(
            "settings.fingerprint = 'head'
             rules.list = {{ out = '{list}', run = '{command}' }}
             rules.r = {{ each = '@list:{list}', run = 'true' }}"
        ));
        space.run_capped(&["build"]).exits(1).says(message);
    }
}

#[test]
fn a_long_script_is_scanned_in_linear_time() {
    let script = "cat <<a\nx\na\n".repeat(50_000);
    plan(&format!("rules.r.run = {script:?}")).success();
}
