//! What a delivery costs beyond a build with nothing to do.

mod support;

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use support::{measure, median, mimport, wanted};
use tempfile::TempDir;

const PROJECT: &str = r#"
inputs.frames = { deliveries = "inbox" }
rules.frame = { each = "@frames:*.txt", out = "started", run = "touch {out}" }
"#;

fn main() {
    for files in [1_000, 100_000]
        .into_iter()
        .filter(|files| wanted(&format!("{files}-files")))
    {
        let project = processed(files);
        let root = project.path();
        let build = || measure(&mimport(root, &["build"]));
        let idle = median(7, build).seconds;
        let mut deliveries = 0..;
        let one_more = median(5, || {
            deliver(root, deliveries.next().unwrap());
            build()
        });
        println!(
            "{files} files: nothing to do {idle:.4} s; one new delivery {:.4} s",
            one_more.seconds
        );

        let mut watch = mimport(root, &["watch"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut delays: Vec<f64> = deliveries
            .take(5)
            .map(|number| delay(root, number, idle))
            .collect();
        watch.kill().unwrap();
        watch.wait().unwrap();
        delays.sort_by(f64::total_cmp);
        println!(
            "{files} files: last ready file to the first node {:.4} s, {:.1}x the time with nothing to do",
            delays[2],
            delays[2] / idle
        );
    }
}

/// A project in which this many files are received and processed.
fn processed(files: usize) -> TempDir {
    let project = TempDir::new().unwrap();
    let root = project.path();
    fs::write(root.join("import.toml"), PROJECT).unwrap();
    fs::create_dir_all(root.join("received/frames")).unwrap();
    for number in 0..files {
        fs::write(root.join(format!("received/frames/{number}.txt")), "").unwrap();
        fs::create_dir_all(root.join(format!("data/frame/{number}"))).unwrap();
        fs::write(root.join(format!("data/frame/{number}/started")), "").unwrap();
    }
    measure(&mimport(root, &["accept", "frame"]));
    rustix::fs::sync();
    project
}

/// Gives the time at which it became complete.
fn deliver(root: &Path, number: usize) -> SystemTime {
    fs::create_dir_all(root.join("inbox/part")).unwrap();
    fs::write(root.join(format!("inbox/part/new-{number}.txt")), "1").unwrap();
    fs::write(root.join("inbox/part.READY.event.1"), "").unwrap();
    SystemTime::now()
}

fn delay(root: &Path, number: usize, idle_seconds: f64) -> f64 {
    // Lets `watch` finish its last build and fall asleep.
    std::thread::sleep(Duration::from_secs_f64(0.3 + 8.0 * idle_seconds));
    let (ready, start) = (deliver(root, number), Instant::now());
    loop {
        if let Ok(output) = root
            .join(format!("data/frame/new-{number}/started"))
            .metadata()
        {
            return output
                .modified()
                .unwrap()
                .duration_since(ready)
                .unwrap()
                .as_secs_f64();
        }
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "the delivery was not built"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}
