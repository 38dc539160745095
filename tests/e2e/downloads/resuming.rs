//! Going on with a partial file, which must never join two versions.

use std::process::Stdio;
use std::time::Duration;

use super::{build, lines, project};
use crate::http::{Reply, Request, Server, isolate};
use crate::support::eventually;

const PARTIAL: &str = "data/.mimport/state/feed/partial";

#[test]
fn a_transfer_that_keeps_breaking_goes_on_where_it_stopped() {
    let server = Server::start();
    let url = server.handle("/a.txt", |request| {
        Reply::file(request, lines('a', 1000).as_bytes()).cut_after(1500)
    });
    let space = project(&url, "tries = 2");
    build(&space).success();
    assert_eq!(space.read("data/feed/a.txt"), lines('a', 1000));
    let offsets: Vec<_> = server
        .requests()
        .iter()
        .map(|it| it.offset().unwrap_or(0))
        .collect();
    assert_eq!(offsets, [0, 1500, 3000, 4500, 6000, 7500, 9000]);
    assert!(!space.exists(PARTIAL));
}

#[test]
fn two_versions_are_never_joined() {
    fn rest_of_new(request: &Request) -> Reply {
        let new = lines('b', 100);
        match request.offset() {
            Some(offset) => Reply::part(new.as_bytes(), offset),
            None => Reply::ok(new),
        }
    }
    type Case = (&'static str, fn(&Request) -> Reply);
    let cases: [Case; 6] = [
        ("\"a\"", |request| {
            Reply::file(request, lines('b', 100).as_bytes())
        }),
        ("\"a\"", |request| {
            rest_of_new(request).header("ETag", "\"b\"")
        }),
        ("\"a\"", rest_of_new),
        ("W/\"a\"", |request| {
            rest_of_new(request).header("ETag", "W/\"a\"")
        }),
        ("\"a\"", |request| {
            request
                .offset()
                .map_or(rest_of_new(request), |_| Reply::status(416))
        }),
        ("\"a\"", |request| match request.offset() {
            Some(offset) => {
                Reply::part(lines('b', 100).as_bytes(), offset - 1).header("ETag", "\"a\"")
            }
            None => rest_of_new(request),
        }),
    ];
    for (number, (etag, later)) in cases.into_iter().enumerate() {
        let server = Server::start();
        let first = move |_: &Request| {
            Reply::ok(lines('a', 100))
                .header("ETag", etag)
                .cut_after(500)
        };
        let space = project(&server.handle("/a.txt", first), "tries = 1");
        build(&space)
            .exits(1)
            .says("cut off after 500 of 1000 bytes");
        server.handle("/a.txt", later);
        build(&space).success();
        assert_eq!(
            space.read("data/feed/a.txt"),
            lines('b', 100),
            "case {number}"
        );
    }
}

#[test]
fn a_killed_build_keeps_the_old_file_and_the_next_one_resumes() {
    let server = Server::start();
    let space = project(&server.file("/a.txt", "old"), "");
    build(&space).success();
    server.handle("/a.txt", |request| {
        Reply::file(request, lines('a', 1000).as_bytes()).stalled_after(4000)
    });
    let mut child = isolate(&mut space.command(&["build", "-q"]))
        .spawn()
        .unwrap();
    eventually("a part has arrived", || {
        space
            .path(PARTIAL)
            .metadata()
            .is_ok_and(|it| it.len() == 4000)
    });
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(space.read("data/feed/a.txt"), "old");
    server.file("/a.txt", lines('a', 1000));
    build(&space).success();
    assert_eq!(space.read("data/feed/a.txt"), lines('a', 1000));
    assert_eq!(server.requests().last().unwrap().offset(), Some(4000));
}

#[test]
fn a_kill_at_any_moment_leaves_one_whole_version() {
    let server = Server::start();
    let space = project(&server.file("/a.txt", lines('a', 20_000)), "");
    build(&space).success();
    for (round, version) in ('b'..='z').enumerate() {
        let (old, new) = (space.read("data/feed/a.txt"), lines(version, 20_000));
        let served = new.clone();
        server.handle("/a.txt", move |request| {
            Reply::file(request, served.as_bytes()).paced(10_000, Duration::from_millis(1))
        });
        let mut child = isolate(&mut space.command(&["build"]))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(3 * round as u64));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(
            [&old, &new].contains(&&space.read("data/feed/a.txt")),
            "round {round}"
        );
        build(&space).success();
        assert!(space.read("data/feed/a.txt") == new, "round {round}");
    }
}
