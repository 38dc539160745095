//! The nightly example, with 500 feeds of which some break.

use std::io::{Cursor, Write};

use super::example;
use crate::http::{Reply, Server, isolate};
use crate::support::{Run, Space, repository};

/// The demo town's feed, with `change` applied to each file.
fn feed(change: impl Fn(&str, String) -> Option<String>) -> Vec<u8> {
    let town = Space::new();
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in town
        .copy(&repository("examples/town/gtfs/town"), ".")
        .tree(".")
    {
        if let Some(text) = change(&name, String::from_utf8(bytes).unwrap()) {
            zip.start_file(name, zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn ten_broken_feeds_of_500_stay_on_old_data_and_thirty_stop_the_publish() {
    let (space, server) = (example("nightly"), Server::start());
    let good = feed(|_, text| Some(text));
    let rows: String = (0..500)
        .map(|number| {
            format!(
                "f{number},{}\n",
                server.file(&format!("/{number}.zip"), good.clone())
            )
        })
        .collect();
    space.write("feeds.csv", format!("name,url\n{rows}"));
    let night = |arguments: &[&str]| {
        let quick = [
            "rules.timetables.refresh=always",
            "rules.timetables.with.tries=1",
            "rules.timetables.with.stall=3s",
            "publish.nodes=['schedule']",
            "rules.export.skip=true",
        ];
        let mut command = space.command(arguments);
        Run::of(isolate(&mut command).args(quick.iter().flat_map(|setting| ["--set", setting])))
    };
    night(&["build", "--publish"]).success();
    let stations = space.read("served/current/schedule/stations.geojson");

    let breakages: [fn(&[u8]) -> Reply; 10] = [
        |_| Reply::status(404),
        |_| Reply::status(500),
        |_| Reply::ok("<!DOCTYPE html><title>Maintenance</title>"),
        |_| Reply::ok(""),
        |good| Reply::ok(good).cut_after(100),
        |good| Reply::ok(good).stalled_after(100),
        |good| Reply::ok(&good[..good.len() - 30]),
        |_| Reply::ok(feed(|name, text| (name != "stops.txt").then_some(text))),
        |_| Reply::ok(feed(|_, _| Some("x".into()))),
        |_| {
            Reply::ok(feed(|name, text| {
                Some(if name == "stops.txt" {
                    text.replace("stop_id", "id")
                } else {
                    text
                })
            }))
        },
    ];
    for (number, breakage) in breakages.into_iter().enumerate() {
        let good = good.clone();
        server.handle(&format!("/{number}.zip"), move |_| breakage(&good));
    }
    server.file(
        "/499.zip",
        feed(|name, text| {
            Some(if name == "agency.txt" {
                text + "\n\n"
            } else {
                text
            })
        }),
    );
    let run = night(&["build", "--publish", "--json"]).success();
    let broken: Vec<String> = (0..9)
        .map(|number| format!("timetables/f{number}"))
        .collect();
    assert_eq!(
        run.nodes("tolerated"),
        [&["feed/f9".to_owned()], &broken[..]].concat()
    );
    assert!(
        run.nodes("tolerated")
            .iter()
            .all(|name| run.stderr.contains(&format!("{name} stays as built on")))
    );
    assert_eq!(
        Vec::from_iter(
            run.nodes("ran")
                .into_iter()
                .filter(|name| name.starts_with("feed/"))
        ),
        ["feed/f499"]
    );
    assert_eq!(
        space.read("served/current/schedule/stations.geojson"),
        stations
    );

    (10..30)
        .for_each(|number| _ = server.handle(&format!("/{number}.zip"), |_| Reply::status(404)));
    night(&["build"])
        .exits(1)
        .says("29 of `timetables` failed, and `tolerate` allows 25");
    night(&["publish"])
        .exits(1)
        .says("refused to publish: timetables/f0 failed");
}
