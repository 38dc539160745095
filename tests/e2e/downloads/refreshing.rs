//! Asking again: conditions, and the ways in which "not modified" could keep a wrong file.

use super::{build, project, run_with};
use crate::http::{Reply, Request, Server};
use crate::support::Space;

const MONDAY: &str = "Mon, 05 Jan 2015 10:00:00 GMT";
const TUESDAY: &str = "Tue, 06 Jan 2015 10:00:00 GMT";

/// As most servers do, it takes any date that is not earlier than its own as current.
fn dated(body: &'static str, date: &'static str) -> impl Fn(&Request) -> Reply {
    move |request| {
        let reply = match request.header("if-modified-since") {
            Some(since) if since >= date => Reply::status(304),
            _ => Reply::ok(body),
        };
        reply.header("Last-Modified", date)
    }
}

#[test]
fn only_a_changed_file_is_fetched_and_parsed_again() {
    let server = Server::start();
    let space = project(&server.file("/a.txt", "one"), "");
    space.write(
        "import.toml",
        space.read("import.toml") + "[rules.parse]\nin = '@feed'\nrun = 'cp {in} {out}'",
    );
    assert_eq!(build(&space).success().nodes("ran"), ["feed", "parse"]);
    assert_eq!(build(&space).success().nodes("ran"), ["feed"]);
    server.handle("/a.txt", |_| Reply::ok("one"));
    assert_eq!(build(&space).success().nodes("ran"), ["feed"]);
    server.file("/a.txt", "two");
    assert_eq!(build(&space).success().nodes("ran"), ["feed", "parse"]);
    assert_eq!(space.read("data/parse/a.txt"), "two");
    assert_eq!(server.statuses(), [200, 304, 200, 200]);
}

#[test]
fn a_date_serves_where_there_is_no_tag_even_if_it_goes_back() {
    let server = Server::start();
    let space = project(&server.handle("/a.txt", dated("new", TUESDAY)), "");
    build(&space).success();
    build(&space).success();
    assert_eq!(server.statuses(), [200, 304]);
    server.handle("/a.txt", dated("old", MONDAY));
    build(&space).success();
    assert_eq!(space.read("data/feed/a.txt"), "old");
}

#[test]
fn a_change_within_the_second_of_the_last_answer_is_not_missed() {
    let server = Server::start();
    let space = project(&server.url("/a.txt"), "");
    for body in ["one", "two"] {
        server.handle("/a.txt", move |request| {
            dated(body, MONDAY)(request).header("Date", MONDAY)
        });
        build(&space).success();
        assert_eq!(space.read("data/feed/a.txt"), body);
    }
}

#[test]
fn a_date_does_not_follow_a_redirect_to_another_file() {
    let server = Server::start();
    let space = project(&server.url("/latest.txt"), "");
    for name in ["/one", "/two"] {
        server.handle(name, dated(name, MONDAY));
        server.handle("/latest.txt", |_| Reply::redirect(name));
        build(&space).success();
        assert_eq!(space.read("data/feed/latest.txt"), name);
    }
    server.requests();
    build(&space).success();
    assert_eq!(server.statuses(), [302, 304]);
}

#[test]
fn a_download_that_was_never_committed_does_not_count_as_current() {
    let server = Server::start();
    let space = project(&server.file("/a.txt", "one"), "");
    build(&space).success();
    server.file("/a.txt", "two");
    // The step alone, as in a build that is killed just after it.
    let url = format!("url={}", server.url("/a.txt"));
    let state = "state=data/.mimport/state/feed";
    run_with(
        &space,
        &[
            "step", "download", "--with", &url, "--with", state, "--out", "lost",
        ],
        &[],
    )
    .success();
    build(&space).success();
    assert_eq!(space.read("data/feed/a.txt"), "two");
}

#[test]
fn damage_and_force_fetch_without_conditions() {
    let server = Server::start();
    let space = project(&server.file("/a.txt", "one"), "");
    let harms: [fn(&Space) -> &Space; 3] = [
        |space| space.write("data/feed/a.txt", "two"),
        |space| space.write("data/.mimport/state/feed/last.json", "{\"he"),
        |space| space.remove("data/.mimport"),
    ];
    build(&space).success();
    for harm in harms {
        build(harm(&space)).success();
        assert_eq!(space.read("data/feed/a.txt"), "one");
    }
    run_with(&space, &["build", "--force", "feed"], &[]).success();
    assert_eq!(server.statuses(), [200; 5]);
}
