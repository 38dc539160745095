//! Servers that fail: nothing bad replaces a good file, and what may pass is tried again.

use std::time::Duration;

use super::{build, lines, project, town_zip};
use crate::http::{Framing, Reply, Server};
use crate::support::{Space, repository};

const PAGE: &str = "<!DOCTYPE html>\n<html><body>Back soon</body></html>";

type Fault = (fn(Vec<u8>) -> Reply, &'static str);

/// Breaks the source in each way, and then mends it.
fn withstands(name: &str, good: Vec<u8>, faults: &[Fault]) {
    let (server, path) = (Server::start(), format!("/{name}"));
    let space = project(&server.file(&path, good.clone()), "tries = 1, stall = '1s'");
    build(&space).success();
    for &(fault, message) in faults {
        let content = good.clone();
        server.handle(&path, move |_| fault(content.clone()));
        build(&space).exits(1).says(message);
        assert!(
            space.tree("data/feed") == [(name.to_owned(), good.clone())].into(),
            "{message}"
        );
    }
    server.file(&path, good);
    build(&space).success();
    assert_eq!(server.statuses().last(), Some(&304));
}

#[test]
fn nothing_broken_replaces_a_table() {
    let faults: [Fault; 13] = [
        (
            |good| Reply::ok(good).cut_after(100),
            "cut off after 100 of 1000 bytes",
        ),
        (
            |good| Reply::ok(good).framed_by(Framing::Chunks).cut_after(100),
            "cut off",
        ),
        (
            |good| Reply::ok(good).framed_by(Framing::Closing).cut_after(100),
            "may be cut off",
        ),
        (|good| Reply::ok(good).stalled_after(100), "silent for 1s"),
        (|_| Reply::ok(PAGE), "an HTML page"),
        (
            |_| Reply::ok("{\"error\": \"quota\"}"),
            "JSON in place of plain text",
        ),
        (|_| Reply::ok(""), "an empty file"),
        (|good| Reply::part(&good, 100), "206"),
        (|_| Reply::status(204), "204"),
        (|_| Reply::status(404), "404 Not Found"),
        (|_| Reply::status(500), "500"),
        (
            |_| Reply::redirect("/a.csv"),
            "redirects more than 10 times",
        ),
        (|_| Reply::redirect("file:///a.csv"), "no http or https URL"),
    ];
    withstands("a.csv", lines('a', 100).into(), &faults);
}

#[test]
fn nothing_broken_replaces_a_zip_or_a_map() {
    let faults: [Fault; 3] = [
        (
            |good| Reply::ok(&good[..good.len() / 2]),
            "expect = \"any\"",
        ),
        (
            |_| Reply::ok("Service unavailable"),
            "plain text in place of",
        ),
        (|_| Reply::ok(PAGE), "an HTML page"),
    ];
    withstands("gtfs.zip", town_zip(), &faults);
    let map = std::fs::read(repository("examples/town/town.osm")).unwrap();
    withstands("town.osm", map, &faults);
}

#[test]
fn a_shorter_file_without_a_length_is_taken_once_it_comes_twice() {
    let server = Server::start();
    let space = project(&server.file("/a.txt", "a long one"), "");
    build(&space).success();
    server.handle("/a.txt", |_| Reply::ok("short").framed_by(Framing::Closing));
    build(&space).success();
    assert_eq!(space.read("data/feed/a.txt"), "short");
    assert_eq!(server.statuses(), [200; 3]);
}

#[test]
fn expect_and_sha256_decide_where_they_are_set() {
    let server = Server::start();
    let (zip, page) = (server.file("/get", town_zip()), server.file("/page", PAGE));
    for with in ["expect = 'GTFS'", "expect = 'timetables'"] {
        build(&project(&zip, with)).success();
    }
    build(&project(
        &server.file("/N47E008.hgt", vec![0; 2 * 1201 * 1201]),
        "expect = 'srtm'",
    ))
    .success();
    build(&project(&zip, "expect = 'osm'"))
        .exits(1)
        .says("expected osm, but the server sent GTFS");
    build(&project(&page, "expect = 'gtfs'"))
        .exits(1)
        .says("sent an HTML page");
    build(&project(&page, "")).exits(1);
    build(&project(&page, "expect = 'any'")).success();
    build(&project(&server.file("/page.html", PAGE), "")).success();
    let space = project(&zip, &format!("sha256 = '{}'", "0".repeat(64)));
    build(&space).exits(1).says("its sha256 is ");
    assert!(!space.exists("data/feed") && space.tree("data/.mimport/state").is_empty());
}

#[test]
fn retries_back_off_and_wait_as_long_as_the_server_asks() {
    let server = Server::start();
    let url = server.handle("/a.txt", |request| match request.number {
        0 => Reply::status(429).header("Retry-After", "1"),
        1 => Reply::status(502),
        _ => Reply::ok("a"),
    });
    let by_date = server.handle("/b.txt", |request| match request.number {
        0 => Reply::status(503)
            .header("Date", "Mon, 05 Jan 2015 10:00:00 GMT")
            .header("Retry-After", "Mon, 05 Jan 2015 10:00:01 GMT"),
        _ => Reply::ok("b"),
    });
    for (url, least) in [(url, &[1000, 750][..]), (by_date, &[1000])] {
        build(&project(&url, "")).success();
        let requests = server.requests();
        assert_eq!(requests.len(), least.len() + 1);
        for (pair, least) in requests.windows(2).zip(least) {
            assert!(pair[1].time - pair[0].time >= Duration::from_millis(*least));
        }
    }
}

#[test]
fn what_will_not_pass_soon_is_not_tried_again() {
    let server = Server::start();
    let busy = server.handle("/busy", |_| {
        Reply::status(503).header("Retry-After", "7200")
    });
    build(&project(&busy, ""))
        .exits(1)
        .says("asks to come back in 2h");
    build(&project(&server.url("/gone"), ""))
        .exits(1)
        .says("404");
    build(&project(
        &server.handle("/same", |_| Reply::status(304)),
        "",
    ))
    .exits(1)
    .says("304");
    assert_eq!(server.statuses(), [503, 404, 304]);
}

#[test]
fn every_mirror_gets_its_turn_before_any_is_tried_again() {
    let server = Server::start();
    let mirrors = [
        server.handle("/a.txt", |_| Reply::status(503)),
        server.file("/page", PAGE),
        server.file("/good", "good"),
    ];
    let space = Space::with_config(&format!(
        "[rules.feed]\nurl = {mirrors:?}\nrefresh = 'always'\nwith = {{ tries = 2 }}"
    ));
    build(&space).success().says("another mirror stood in for");
    assert_eq!(space.read("data/feed/a.txt"), "good");
    build(&space).success();
    assert_eq!(server.statuses(), [503, 200, 200, 503, 200, 304]);
    server.handle("/good", |_| Reply::status(403));
    build(&space)
        .exits(1)
        .says("503 Service Unavailable (2 tries)")
        .says("/page: the server sent")
        .says("/good: the server answers 403");
}
