//! `watch` and `runs`.

use std::fs;
use std::process::Child;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::example;
use crate::support::{Space, eventually, is_alive};

struct Watch<'a>(&'a Space, Child);

impl<'a> Watch<'a> {
    /// A poll of an hour leaves it only the system's notifications.
    fn start(space: &'a Space, poll: &str, more: &[&str]) -> Self {
        fs::create_dir(space.path("log")).unwrap();
        let log = fs::File::create(space.path("log/said")).unwrap();
        let watch = Self(
            space,
            space
                .command(&[&["watch", "--poll", poll], more].concat())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
        watch.sees("log/said", "watching\n");
        watch
    }

    #[track_caller]
    fn sees(&self, path: &str, text: &str) {
        eventually(text, || {
            fs::read_to_string(self.0.path(path)).is_ok_and(|content| content.contains(text))
        });
    }

    fn terminate(&mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.1), Signal::TERM).unwrap();
        self.1.wait().unwrap().code()
    }

    fn context_switches(&self) -> String {
        let threads = fs::read_dir(format!("/proc/{}/task", self.1.id()))
            .unwrap()
            .flatten();
        let status: String = threads
            .filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok())
            .collect();
        status
            .lines()
            .filter(|line| line.contains("ctxt_switches"))
            .collect()
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let _ = self.1.kill();
        let _ = self.1.wait();
    }
}

const COPY: &str = "rules.r = { in = 'src/*.txt', out = 'f', run = 'cat {in} | grep -v bad > {out}' }\npublish = { to = 'srv/now', nodes = 'r' }";

#[test]
fn it_follows_inputs_and_configuration_through_failures() {
    let space = Space::with_config(COPY);
    let mut watch = Watch::start(&space, "1h", &["--publish"]);
    space.write("src/a.txt", "one\n");
    watch.sees("srv/now/r/f", "one");
    space.write("src/a.txt", "bad\n");
    watch.sees("log/said", "r failed");
    space.write("src/b.txt", "two\n");
    watch.sees("srv/now/r/f", "two");
    space.write("import.toml", "rules.r = {");
    watch.sees("log/said", "import.toml:1");
    space.write("import.toml", COPY.replace("cat", "rev"));
    watch.sees("srv/now/r/f", "owt");

    eventually("it sleeps without waking", || {
        let before = watch.context_switches();
        std::thread::sleep(Duration::from_millis(700));
        before == watch.context_switches()
    });
    assert_eq!(watch.terminate(), Some(0));
    space
        .run(&["runs"])
        .prints("start of watch")
        .prints("change to src/a.txt: 1 failed")
        .prints("change to import.toml: 1 ran");
}

#[test]
fn it_builds_on_a_complete_delivery() {
    let space = example("deliveries");
    let watch = Watch::start(&space, "1h", &[]);
    for (label, sum) in [("p", "55\n"), ("q", "55\n55\n")] {
        space
            .write(&format!("inbox/{label}/a/{label}.txt"), "50\n5\n")
            .write(&format!("inbox/{label}.READY.e.1"), "");
        watch.sees("data/station/a/sums", sum);
    }
    watch.sees("data/.mimport/runs.jsonl", "delivery for readings");
}

#[test]
fn it_builds_when_a_refresh_falls_due() {
    let space = Space::with_config("rules.r = { refresh = '1s', run = 'echo x >> runs' }");
    let watch = Watch::start(&space, "1h", &[]);
    watch.sees("runs", "x\nx\nx\n");
    watch.sees("log/said", "refresh of r");
}

/// A write through a hard link in another folder is, like one from another machine, not announced.
#[test]
fn it_notices_what_the_system_does_not_announce() {
    let (space, elsewhere) = (Space::with_config(COPY), Space::new());
    fs::hard_link(
        space.write("src/a.txt", "one\n").path("src/a.txt"),
        elsewhere.path("a"),
    )
    .unwrap();
    let watch = Watch::start(&space, "100ms", &[]);
    elsewhere.write("a", "two\n");
    watch.sees("data/r/f", "two");
}

#[test]
fn sigterm_stops_a_running_build() {
    let space = Space::with_config(
        "rules.r = { in = 'go?', run = 'for f in {in}; do sleep 60 & echo $! > log/pid; wait; done' }",
    );
    let mut watch = Watch::start(&space, "1h", &[]);
    let sleeper = space.write("go", "").await_file("log/pid");
    assert_eq!(watch.terminate(), Some(0));
    eventually("the command dies", || !is_alive(&sleeper));
    assert_eq!(space.leftovers(), super::NOTHING);
}

#[test]
fn the_history_is_bounded() {
    let space = Space::with_config("rules.r.run = 'true'");
    space.build(&[]);
    let path = "data/.mimport/runs.jsonl";
    space
        .write(path, space.read(path).repeat(20_000))
        .build(&[]);
    assert!(space.read(path).len() <= 1 << 20);
    let runs = space.run(&["runs", "--json", "-n2"]).json()["runs"].clone();
    assert_eq!(
        [&runs[0]["nodes"]["ran"][0], &runs[1]["trigger"]],
        ["r", "command"]
    );
}

#[test]
fn a_reload_that_failed_is_tried_again() {
    let space = Space::with_config(
        "rules.r.run = 'true'\npublish = { to = 'p', nodes = 'r', run = 'cp log/up log/reloaded' }",
    );
    let watch = Watch::start(&space, "20ms", &["--publish"]);
    space.write("log/up", "yes");
    watch.sees("log/reloaded", "yes");
}
