//! A night's worth of feeds, of which some are always broken.

use super::{build, lines};
use crate::http::{Framing, Reply, Server};
use crate::support::Space;

const FEEDS: usize = 500;

const FAULTS: [fn(String) -> Reply; 10] = [
    |good| Reply::ok(good).cut_after(15),
    |good| Reply::ok(good).framed_by(Framing::Chunks).cut_after(15),
    |good| Reply::ok(good).stalled_after(15),
    |_| Reply::ok("<html>Back soon</html>"),
    |_| Reply::ok("{\"error\": \"quota\"}"),
    |_| Reply::ok(""),
    |_| Reply::status(404),
    |_| Reply::status(500),
    |_| Reply::status(429).header("Retry-After", "3600"),
    |_| Reply::redirect("?again"),
];

#[test]
fn broken_feeds_keep_their_data_and_only_changed_ones_are_parsed() {
    let server = Server::start();
    let path = |feed: usize| format!("/{feed:03}/a.csv");
    let space = Space::with_config(
        r#"[rules.get]
        each = "feeds.csv"
        url = "{item.url}"
        refresh = "always"
        with = { tries = 1 }
        items.002.with.stall = "2s"
        [rules.parse]
        each = "@get"
        start_from = "@get/{item}""#,
    );
    let row = |feed| format!("{feed:03},{}\n", server.file(&path(feed), lines('a', 3)));
    space.write(
        "feeds.csv",
        "name,url\n".to_owned() + &String::from_iter((0..FEEDS).map(row)),
    );
    assert_eq!(build(&space).success().nodes("ran").len(), 2 * FEEDS);
    server.requests();

    for (feed, fault) in FAULTS.into_iter().enumerate() {
        server.handle(&path(feed), move |_| fault(lines('b', 3)));
    }
    for feed in [100, 200] {
        server.file(&path(feed), lines('b', 3));
    }
    let run = build(&space).exits(1);
    assert_eq!(
        run.nodes("failed"),
        Vec::from_iter((0..10).map(|feed| format!("get/{feed:03}")))
    );
    let parsed = run
        .nodes("ran")
        .into_iter()
        .filter(|node| node.starts_with("parse/"));
    assert_eq!(Vec::from_iter(parsed), ["parse/100", "parse/200"]);
    for feed in 0..FAULTS.len() {
        assert_eq!(
            space.read(&format!("data/get{}", path(feed))),
            lines('a', 3)
        );
    }
    let unchanged = server
        .statuses()
        .into_iter()
        .filter(|status| *status == 304);
    assert_eq!(unchanged.count(), FEEDS - 12);
}
