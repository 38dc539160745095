//! Tiles on their way to a folder or a server, from a build and from a stream.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::stream;
use crate::fleet::{DAY, MORNING, Probe, built, csv, fleet, rows};
use crate::http::{Reply, Server, isolate};
use crate::support::{Run, Space, eventually};

fn probes() -> Vec<Probe> {
    fleet(12, MORNING, 600, 12)
}

/// What the server has accepted since the last call, by its path below `/in/`.
fn accepted(server: &Server) -> BTreeMap<String, Vec<u8>> {
    let requests = server.requests().into_iter().filter(|it| it.status < 300);
    let tiles = requests.map(|it| {
        assert_eq!(
            (&*it.method, it.header("content-type")),
            ("POST", Some("text/plain; charset=utf-8"))
        );
        (it.target.strip_prefix("/in/").unwrap().to_owned(), it.body)
    });
    tiles.collect()
}

fn build(space: &Space) -> Run {
    Run::of(isolate(&mut space.command(&["build", "upload"])).env("KEY", "k-4711"))
}

#[test]
fn a_build_sends_each_tile_once_and_fails_if_it_is_refused() {
    let server = Server::start();
    let rules = format!(
        "vars.tile_destinations = ['{}', 'copy']\nrules.upload.with.headers.X-Key = '{{secret.KEY}}'",
        server.url("/in")
    );
    let space = built(&probes(), &rules);
    server.handle("*", |_| Reply::status(403));
    build(&space).exits(1).says("403");
    server.handle("*", |it| {
        Reply::status(if it.header("x-key") == Some("k-4711") {
            204
        } else {
            401
        })
    });
    build(&space).success();
    let first = space.tree("data/tiles");
    assert!(first.len() == 4 && accepted(&server) == first && space.tree("copy") == first);

    space.write(
        "probes.csv",
        csv(&[probes(), fleet(12, MORNING + DAY, 600, 12)].concat()),
    );
    build(&space).success();
    let mut second = space.tree("data/tiles");
    second.retain(|path, _| !first.contains_key(path));
    assert!(second.len() == 4 && accepted(&server) == second);

    space.write("probes.csv", csv(&probes()));
    build(&space)
        .success()
        .says("4 tiles that were sent earlier");
}

#[test]
fn a_stream_waits_for_a_server_that_is_down() {
    let (server, space) = (Server::start(), built(&probes(), ""));
    let url = server.url("/in/");
    server.handle("*", |it| {
        Reply::status([500, 404, 503].get(it.number).copied().unwrap_or(200))
    });
    stream(&space, csv(&probes()), &["-o", &url])
        .success()
        .says("the tile is kept and tried again");
    assert_eq!(rows(&accepted(&server)), rows(&space.tree("data/tiles")));
}

#[test]
fn a_stream_that_must_end_leaves_what_was_refused_in_a_folder() {
    let (server, space) = (Server::start(), built(&probes(), ""));
    let url = server.url("/in");
    server.handle("*", |_| Reply::status(400));
    let mut command = space.command(&["traffic", "stream", "-o", &url]);
    isolate(&mut command).stdin(File::open(space.path("probes.csv")).unwrap());
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    eventually("a tile is refused", || !server.requests().is_empty());
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    Run::from(child.wait_with_output().unwrap())
        .exits(1)
        .says("4 tiles were not accepted");

    server.handle("*", |_| Reply::status(200));
    let args = [
        "step",
        "upload",
        "--in",
        "undelivered-tiles",
        "--with",
        &format!("to={url}"),
        "--out",
        ".",
    ];
    Run::of(isolate(&mut space.command(&args))).success();
    assert_eq!(rows(&accepted(&server)), rows(&space.tree("data/tiles")));
}

#[test]
fn s3_without_keys_and_an_unknown_scheme_are_refused_at_the_start() {
    let (server, space) = (Server::start(), built(&probes(), ""));
    let ftp = server.url("/a").replace("http", "ftp");
    for (place, cause) in [("s3://tiles/a", "AWS_ACCESS_KEY_ID"), (&ftp, "https://")] {
        let mut command = space.command(&["traffic", "stream", "-o", place]);
        isolate(&mut command).env("AWS_ENDPOINT_URL", server.url(""));
        Run::of(&mut command).exits(2).says(cause);
    }
    assert!(server.requests().is_empty());
}
