//! Short nodes on Slurm, beside a plain job array of the same commands on the same cluster.

#[path = "../tests/support/cluster.rs"]
mod cluster;
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use cluster::Cluster;
use support::{measure, mimport, wanted};

fn main() {
    if wanted("array") {
        beside_an_array(300);
    }
    if wanted("chain") {
        chain(10);
    }
    if wanted("queued") {
        [1_000, 9_000].into_iter().for_each(queued);
    }
}

fn project(config: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("import.toml"),
        format!("settings.runner = 'slurm'\n{config}"),
    )
    .unwrap();
    folder
}

fn items(count: usize) -> Vec<usize> {
    (0..count).collect()
}

fn count_files(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn beside_an_array(count: usize) {
    let folder = project(&format!(
        "rules.a = {{ each = {:?}, out = 'n', run = 'seq {{item}} > {{out}}' }}",
        items(count)
    ));
    let cluster = Cluster::start("");
    let ours = measure(cluster.join(&mut mimport(folder.path(), &["build"])));
    let (submissions, polls) = (cluster.calls("sbatch").len(), cluster.calls("squeue").len());
    drop(cluster);

    // Its end is taken from its files, since `sbatch --wait` looks only now and then.
    let (cluster, plain) = (Cluster::start(""), tempfile::tempdir().unwrap());
    let mut array = Command::new("sbatch");
    array.args([
        &format!("--array=0-{}", count - 1),
        "--output=/dev/null",
        "--wrap",
    ]);
    array
        .arg("seq $SLURM_ARRAY_TASK_ID > $SLURM_ARRAY_TASK_ID")
        .current_dir(plain.path());
    let start = Instant::now();
    measure(cluster.join(&mut array));
    while count_files(plain.path()) < count {
        std::thread::sleep(Duration::from_millis(20));
    }
    let peer = start.elapsed().as_secs_f64();
    println!(
        "{count} nodes: {:.1} s, {:.1} MiB, {submissions} sbatch, {polls} squeue ({:.2} a second); a job array: {peer:.1} s; {:.2}x its time",
        ours.seconds,
        ours.peak_mib,
        polls as f64 / ours.seconds,
        ours.seconds / peer,
    );
}

/// Each node needs the one before, so each pays for a submission.
fn chain(length: usize) {
    let link = |number: usize| {
        format!(
            "rules.r{} = {{ in = '@r{number}', run = 'true' }}\n",
            number + 1
        )
    };
    let folder = project(&format!(
        "rules.r0.run = 'true'\n{}",
        String::from_iter((0..length - 1).map(link))
    ));
    let cluster = Cluster::start("");
    let ours = measure(cluster.join(&mut mimport(folder.path(), &["build"])));
    println!(
        "a chain of {length} nodes: {:.2} s each",
        ours.seconds / length as f64
    );
}

/// What jobs cost the build while they wait, which held jobs do for as long as they are left.
fn queued(count: usize) {
    const WATCHED: Duration = Duration::from_secs(10);
    let folder = project(&format!(
        "settings.slurm = {{ jobs = {count}, args = ['--hold'] }}\nrules.a = {{ each = {:?}, run = 'true' }}",
        items(count)
    ));
    let (cluster, said) = (Cluster::start(""), folder.path().join("said"));
    let start = Instant::now();
    let mut command = mimport(folder.path(), &["build"]);
    let mut build = cluster
        .join(&mut command)
        .stderr(fs::File::create(&said).unwrap())
        .spawn()
        .unwrap();
    while fs::read_to_string(&said)
        .unwrap()
        .matches("queued a/")
        .count()
        < count
    {
        assert!(
            build.try_wait().unwrap().is_none(),
            "{}",
            fs::read_to_string(&said).unwrap()
        );
        std::thread::sleep(Duration::from_millis(50));
    }
    let submitted = start.elapsed().as_secs_f64();
    let read = |name: &str| fs::read_to_string(format!("/proc/{}/{name}", build.id())).unwrap();
    let ticks = || {
        read("stat")
            .split(' ')
            .skip(13)
            .take(2)
            .map(|field| field.parse::<f64>().unwrap())
            .sum::<f64>()
    };
    let before = ticks();
    std::thread::sleep(WATCHED);
    let load =
        (ticks() - before) / rustix::param::clock_ticks_per_second() as f64 / WATCHED.as_secs_f64();
    let status = read("status");
    let field = |name: &str| {
        status
            .split(name)
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok())
            .unwrap()
    };
    let start = Instant::now();
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&build),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    build.wait().unwrap();
    let cancelled = start.elapsed().as_secs_f64();
    assert_eq!(cluster.ask("squeue", &["--noheader"]), "");
    println!(
        "{count} queued jobs: submitted in {submitted:.1} s by {} sbatch; {:.0} MiB, {} threads, {:.1}% of a core; cancelled in {cancelled:.1} s",
        cluster.calls("sbatch").len(),
        field("VmHWM:") / 1024.0,
        field("Threads:"),
        load * 100.0,
    );
}
