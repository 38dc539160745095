//! `url` on rules, items and inputs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::{build, lines, project, run_with, town_zip};
use crate::http::{Reply, Server};
use crate::support::{Space, repository};

#[test]
fn an_input_that_is_a_url_is_a_node_and_stays_fresh() {
    let server = Server::start();
    let url = server.file("/maps/Z%C3%BCrich.txt", "map");
    let space = Space::with_config(&format!(
        "[vars]\nmap = '{url}?v=1'\n[inputs]\nosm = '{{vars.map}}'\n[rules.copy]\nin = '@osm'\nout = 'x'\nrun = 'cp {{in}} {{out}}'"
    ));
    assert_eq!(build(&space).success().nodes("ran"), ["copy", "osm"]);
    assert_eq!(space.read("data/osm/Zürich.txt"), "map");
    assert_eq!(space.read("data/copy/x"), "map");
    assert_eq!(build(&space).success().nodes("fresh"), ["copy", "osm"]);
    assert_eq!(server.statuses(), [200]);

    space.run(&["clean", "--all"]).success();
    assert!(space.exists("data/osm") && !space.exists("data/copy"));
    space
        .write("import.toml", "")
        .run(&["clean", "--orphans"])
        .success();
    assert!(space.exists("data/osm"));
}

#[test]
fn the_packs_take_one_url_or_a_list_as_timetables() {
    let server = Server::start();
    let (one, two) = (
        server.file("/one.zip", town_zip()),
        server.file("/two.zip", town_zip()),
    );
    let map = server.file(
        "/town.osm",
        std::fs::read(repository("examples/town/town.osm")).unwrap(),
    );
    let space = Space::new();
    for (timetables, ran) in [
        (
            format!("timetables = '{one}'"),
            &["feed/one", "timetables/one"][..],
        ),
        (
            format!("timetables = ['{one}', '{two}']"),
            &["feed/two", "timetables/two"],
        ),
        (format!("[rules.timetables]\nurl = '{two}'"), &[]),
    ] {
        space.write(
            "import.toml",
            format!("include = ['mimport:transit']\n[inputs]\nosm = '{map}'\n{timetables}"),
        );
        let run = run_with(&space, &["build", "--json", "feed"], &[]).success();
        assert_eq!(run.nodes("ran"), ran, "{timetables}");
    }
    run_with(&space, &["build", "streets/foot", "schedule"], &[]).success();
}

#[test]
fn each_row_names_its_own_file_and_an_item_can_have_a_command() {
    let server = Server::start();
    let (a, b) = (server.file("/a.txt", "a"), server.file("/b.txt", "b"));
    let moved = server.file("/moved.txt", "moved");
    let space = Space::with_config(&format!(
        r#"[rules.feeds]
        each = "feeds.csv"
        url = "{{item.url}}"
        out = "{{item.file}}"
        with = {{ headers = {{ X-Client = "{{item}}" }} }}
        items.login.run = "echo script > {{out}}"
        items.moved.url = "{moved}""#
    ));
    space.write("feeds.csv", format!("Name;URL;File\na; {a} ;\nb;{b};sub/mine.txt\nlogin;{a};\nmoved;{a};\nnone;;\nbad;www.a.test/x;\n"));
    let run = build(&space)
        .exits(1)
        .says("there is no URL")
        .says("is not a URL");
    assert_eq!(run.nodes("failed"), ["feeds/bad", "feeds/none"]);
    assert_eq!(space.read("data/feeds/a/a.txt"), "a");
    assert_eq!(space.read("data/feeds/b/sub/mine.txt"), "b");
    assert_eq!(space.read("data/feeds/login/a.txt"), "script\n");
    assert_eq!(space.read("data/feeds/moved/moved.txt"), "moved");
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    assert!(
        requests
            .iter()
            .all(|it| it.target == format!("/{}.txt", it.header("x-client").unwrap()))
    );
}

#[test]
fn the_default_refresh_is_an_hour_unless_there_is_a_checksum() {
    let server = Server::start();
    let url = server.file("/a.txt", "hello\n");
    let sha256 = "5891B5B522D5DF086D0FF0B110FBD9D21BB4FC7163AF34D08286A2E846F6BE03";
    let space = Space::with_config(
        "[rules.f]\neach = 'f.csv'\nurl = '{item.url}'\nwith = { sha256 = '{item.sum}' }\nitems.script.run = 'echo > {out}'",
    );
    space.write(
        "f.csv",
        format!("name,url,sum\nopen,{url},\npinned,{url},{sha256}\nscript,{url},\n"),
    );
    build(&space).success();
    space.remove("data/.mimport");
    for (minutes, stale) in [(50, &[][..]), (60, &["f/open", "f/script"])] {
        for item in ["open", "pinned", "script"] {
            let path = format!("data/f/{item}.finished");
            let mut stamp = space.read_json(&path);
            stamp["started"] = (jiff::Timestamp::now() - Duration::from_secs(minutes * 60))
                .to_string()
                .into();
            space.write(&path, stamp.to_string());
        }
        assert_eq!(space.run(&["plan", "--json"]).nodes("stale"), stale);
    }
}

#[test]
fn downloads_take_no_core_but_a_place_in_their_hosts_pool() {
    for (pool, size) in [("", 4), ("pool = { size = 2 }", 2)] {
        let (all, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let servers = [Server::start(), Server::start()];
        let mut rows = "name,url\n".to_owned();
        for (number, server) in servers.iter().enumerate() {
            let (here, all, most) = (AtomicUsize::new(0), all.clone(), most.clone());
            let url = server.handle("/a", move |_| {
                let is_over_limit = here.fetch_add(1, SeqCst) >= size;
                most.fetch_max(all.fetch_add(1, SeqCst) + 1, SeqCst);
                crate::support::eventually("both pools are full", || most.load(SeqCst) >= 2 * size);
                std::thread::sleep(Duration::from_millis(50));
                here.fetch_sub(1, SeqCst);
                all.fetch_sub(1, SeqCst);
                if is_over_limit {
                    Reply::status(403)
                } else {
                    Reply::ok("a")
                }
            });
            rows.extend((0..7).map(|row| format!("{number}-{row},{url}\n")));
        }
        let space = Space::with_config(&format!(
            "[settings]\njobs = 1\n[rules.f]\neach = 'f.csv'\nurl = '{{item.url}}'\n{pool}"
        ));
        build(space.write("f.csv", rows)).success();
        assert_eq!(most.load(SeqCst), 2 * size);
    }
}

#[test]
fn offline_uses_what_is_there_and_asks_nobody() {
    let server = Server::start();
    let space = project(&server.file("/a.txt", "a"), "");
    let offline = |command| run_with(&space, &[command, "--json", "--offline"], &[]);
    offline("build").exits(1).says("--offline");
    build(&space).success();
    assert_eq!(space.run(&["plan", "--json"]).nodes("stale"), ["feed"]);
    assert_eq!(offline("plan").nodes("fresh"), ["feed"]);
    assert_eq!(offline("build").success().nodes("fresh"), ["feed"]);
    space.write(
        "import.toml",
        space.read("import.toml").replace("a.txt", "b.txt"),
    );
    offline("build").exits(1).says("rule-changed");
    assert_eq!(server.statuses(), [200]);
}

#[test]
fn progress_shows_bytes_and_rate() {
    let server = Server::start();
    let url = server.handle("/a.txt", |_| {
        Reply::ok(lines('a', 2048)).paced(1024, Duration::from_millis(60))
    });
    run_with(&project(&url, ""), &["build", "-v"], &[])
        .success()
        .says(" of 20.0 KiB, ")
        .says("B/s");
}

#[test]
fn the_step_runs_on_its_own() {
    let server = Server::start();
    let url = format!("url={}", server.file("/a.txt", "a"));
    let space = Space::new();
    run_with(
        &space,
        &["step", "download", "--with", &url, "--out", "here"],
        &[],
    )
    .success();
    assert_eq!(
        Vec::from_iter(space.tree("here")),
        [("a.txt".to_owned(), b"a".to_vec())]
    );
}

#[test]
fn mistakes_stop_the_build_before_it_starts() {
    let url = "http://127.0.0.1:1/a.zip";
    for (config, message) in [
        (
            "[rules.a]\nurl = 'ftp://127.0.0.1/a'".to_owned(),
            "start it with https://",
        ),
        ("[rules.a]\nurl = []".to_owned(), "names no URL"),
        (
            format!("[rules.a]\nurl = '{url}'\nrun = 'true'"),
            "both `run` and `url`",
        ),
        (
            format!("[rules.a]\nurl = '{url}'\nwith = {{ header = 1 }}"),
            "unknown field `header`",
        ),
        (
            format!("[rules.a]\nurl = '{url}'\nwith = {{ sha256 = 'abc' }}"),
            "64 hexadecimal",
        ),
        (
            format!("[rules.a]\nurl = '{url}'\nwith = {{ expect = 'gfts' }}"),
            "none of gtfs",
        ),
        (
            format!("[rules.a]\nurl = '{url}'\nwith = {{ stall = '0s' }}"),
            "a duration",
        ),
        (
            format!("[rules.a]\nurl = '{url}'\nout = '{{secret.A}}'"),
            "has no value",
        ),
        (
            "[rules.a]\nrun = 'echo {secret.A}'".to_owned(),
            "only in downloads",
        ),
        (
            format!("[inputs]\na = ['{url}', 'b.zip']"),
            "either paths or URLs",
        ),
        (
            format!("[inputs]\na = ['{url}', '{url}?2']"),
            "an item named `a`",
        ),
    ] {
        Space::with_config(&config)
            .run(&["plan"])
            .exits(2)
            .says(message)
            .says("import.toml:");
    }
}
