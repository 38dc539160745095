//! Builds that are cut off, and clusters that fail.

use std::fs;
use std::path::PathBuf;

use super::{Site, Tests, in_time, signal};
use crate::support::{Run, is_alive};

pub const QUICK: Tests = &[
    ("ctrl_c_cancels_the_jobs", interrupted),
    ("after_kill_9_the_next_build_cancels_the_jobs", killed),
];

pub const SLOW: Tests = &[
    (
        "after_kill_9_a_job_that_cannot_be_cancelled_ends_itself",
        killed_out_of_reach,
    ),
    (
        "a_lost_machine_means_a_retry_and_its_job_harms_nothing",
        lost_machine,
    ),
    ("a_restarted_controller_is_waited_for", restarted_controller),
    (
        "a_controller_that_stays_away_fails_the_node",
        absent_controller,
    ),
    ("a_submission_whose_answer_is_lost_runs_once", lost_answer),
    ("a_job_cancelled_from_outside_fails", cancelled),
    (
        "a_job_over_its_memory_fails_unless_that_was_a_guess",
        over_memory,
    ),
    ("a_job_over_slurms_time_limit_fails", over_time),
    ("a_request_that_would_wait_for_ever_fails", hopeless),
    ("a_guess_of_memory_never_shuts_a_node_out", limited_memory),
    ("a_second_ctrl_c_keeps_the_state", interrupted_twice),
    ("a_job_without_a_number_is_cancelled", unnamed),
    ("a_command_that_signals_its_job_is_told_so", signalled),
    (
        "outputs_and_reports_that_show_late_are_waited_for",
        late_outputs,
    ),
    ("a_job_never_reads_an_input_that_is_behind", late_inputs),
];

/// The first attempt writes its process number into `first`, and runs until it is ended.
const STUCK_ONCE: &str = r#"
    rules.a.tools = ["!first"]
    rules.a.run = '''
        echo try >> {state}/tries
        if [ ! -e first ]; then echo begun; echo $$ > first; sleep 600; fi
        cp {state}/tries {dir}/'''
    rules.held = { slurm.args = ["--hold"], run = "true" }
"#;

fn interrupted() {
    let site = Site::new(STUCK_ONCE);
    let build = site.start(&[]);
    let command = site.await_line("first");
    build.await_saying("queued held");
    build.signal("INT");
    assert_eq!(build.finish().exits(130).nodes("blocked"), ["a", "held"]);
    in_time("the command ends", || !is_alive(&command));
    site.assert_tidy();
    assert_eq!(site.space.build(&[]), ["a", "held"]);
}

/// Kills a build together with its guard, as a power cut would, and gives the number of its job's command.
fn cut_off(site: &Site) -> String {
    let build = site.start(&[]);
    let command = site.await_line("first");
    build.await_saying("queued held");
    let threads = fs::read_dir(format!("/proc/{}/task", build.process.id()))
        .unwrap()
        .flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let is_guard = |child: &&str| {
        fs::read_to_string(format!("/proc/{child}/cmdline"))
            .is_ok_and(|line| line.contains("stand-guard"))
    };
    signal("KILL", children.split_whitespace().find(is_guard).unwrap());
    build.signal("KILL");
    build.finish();
    assert_eq!((site.queue("%i").len(), is_alive(&command)), (2, true));
    command
}

fn killed() {
    let site = Site::new(STUCK_ONCE);
    let command = cut_off(&site);
    let local = Run::of(&mut site.command(&["build", "--json"])).success();
    assert_eq!(local.nodes("ran"), ["a", "held"]);
    in_time("the command ends", || !is_alive(&command));
    site.assert_tidy();

    // The guard does not wait for the next build.
    let build = site.start(&["--force", "held"]);
    build.await_saying("queued held");
    build.signal("KILL");
    in_time("the queue is empty", || site.queue("%i").is_empty());
}

fn killed_out_of_reach() {
    let site = Site::new(STUCK_ONCE);
    let command = cut_off(&site);
    Run::of(site.command(&["clean", "--all"]).env("PATH", "/nowhere")).success();
    in_time("the command ends", || !is_alive(&command));
    assert_eq!(site.space.leftovers(), [""; 0]);
    assert_eq!(site.space.build(&["a"]), ["a"]);
    assert_eq!(site.space.read("data/a/tries"), "try\ntry\n");
}

fn lost_machine() {
    let site = Site::with_settings(
        "SlurmdTimeout=10",
        r#"
        rules.a.tools = ["!first", "!second", "!go"]
        rules.a.run = '''
            if [ ! -e first ]; then
                echo $SLURMD_NODENAME $PPID $$ > first
                exec 3>> {dir}/who 4>> {state}/who
                while sleep 0.1; do
                    mkdir -p {dir} {state}
                    echo lost | tee -a {dir}/who {state}/who /dev/fd/3 /dev/fd/4 || true
                    echo '{"note": "lost and found"}' >> "$MIMPORT_EVENTS" || true
                done
            fi
            echo second | tee -a {dir}/who {state}/who second
            until [ -e go ]; do sleep 0.1; done'''
        "#,
    );
    let build = site.start(&[]);
    let first = site.await_line("first");
    let [machine, job, command] = first.split(' ').collect::<Vec<_>>()[..] else {
        panic!("{first}")
    };
    site.cluster.kill(machine);
    // Held still, the job does not learn that it is given up, and its command writes on.
    signal("STOP", job);
    site.await_line("second");
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(is_alive(command));
    site.space.write("go", "");
    let run = build
        .finish()
        .success()
        .says(&format!("on {machine} was lost with its machine"));
    assert!(!run.stderr.contains("lost and found"));
    signal("CONT", job);
    in_time("the lost job ends itself", || {
        !is_alive(command) && !is_alive(job)
    });
    for file in [
        "data/a/who",
        "data/.mimport/state/a/who",
        "data/.mimport/logs/a.log",
    ] {
        assert_eq!(site.space.read(file), "second\n");
    }
    assert_eq!(site.space.leftovers(), [""; 0]);
    assert_eq!(site.space.build(&[]), [""; 0]);
}

fn restarted_controller() {
    let site = Site::new(
        r#"
        rules.a = { run = "echo a >> ran; until [ -e go ]; do sleep 0.1; done", tools = ["!ran", "!go"] }
        rules.b = { in = "@a", run = "echo b >> ran", tools = ["!ran"] }
        "#,
    );
    let build = site.start(&[]);
    site.await_line("ran");
    site.cluster.kill("slurmctld");
    build.await_saying("Slurm does not answer");
    site.space.write("go", "");
    build.await_saying("finished a");
    site.cluster.revive();
    build.finish().success().says("Slurm answers again");
    assert_eq!(site.space.read("ran"), "a\nb\n");
}

fn absent_controller() {
    let site = Site::new(&format!("settings.slurm.patience = '1s'\n{STUCK_ONCE}"));
    let build = site.start(&["a"]);
    let command = site.await_line("first");
    site.cluster.kill("slurmctld");
    build
        .finish()
        .exits(1)
        .says("a failed: Slurm does not answer after 1s");
    in_time("the command ends", || !is_alive(&command));
}

fn lost_answer() {
    let site = Site::new(
        "rules.a = { each = [1, 2], run = 'echo {item} >> ran; sleep 8', tools = ['!ran'] }",
    );
    let once = site.cluster.path("once");
    site.cluster.wrap("sbatch", &format!(
        "mkdir {} 2> /dev/null || exec \"$real\" \"$@\"\n\"$real\" \"$@\" > /dev/null\n\
         echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1",
        once.display()
    ));
    site.build(&["--set", "settings.slurm.latency=1s"])
        .success();
    assert_eq!(site.space.read("ran").lines().count(), 2);
    assert!(site.cluster.calls("sbatch").len() >= 2);
    site.assert_tidy();
}

fn cancelled() {
    let site = Site::new(STUCK_ONCE);
    let build = site.start(&[]);
    site.await_line("first");
    build.await_saying("queued held");
    site.cluster.ask("scancel", &["--partition=build"]);
    let run = build.finish().exits(1).says("output:  begun");
    for node in ["a", "held"] {
        assert!(
            run.node(node)["error"]
                .as_str()
                .unwrap()
                .ends_with("was cancelled from outside"),
            "{}",
            run.stderr
        );
    }
    site.assert_tidy();
    site.build(&["a"]).success();
    assert_eq!(site.space.read("data/a/tries"), "try\ntry\n");
}

fn over_memory() {
    let run = "echo filling; dd if=/dev/zero bs=700M count=1 | { head -c1 > /dev/null; sleep 8; } || true";
    let site = Site::new(&format!(
        "rules.told = {{ memory = '100MiB', run = '{run}' }}\nrules.untold.run = '{run}'"
    ));
    let run = site
        .build(&[])
        .exits(1)
        .says("its memory of 100 MiB; raise `memory`")
        .says("output:  filling");
    assert_eq!(
        run.says("its memory of 500 MiB; now with 2000 MiB")
            .nodes("ran"),
        ["untold"]
    );
    // The next run starts from what this one needed.
    assert!(
        !site
            .build(&["--force", "untold"])
            .success()
            .stderr
            .contains("repeating")
    );
    site.assert_tidy();
}

fn over_time() {
    let site = Site::new(
        "rules.a = { slurm.args = ['--time=1'], run = 'trap \"exit 0\" TERM; echo begun; sleep 600 & wait' }",
    );
    site.build(&[])
        .exits(1)
        .says("reached its time limit")
        .says("output:  begun");
    assert!(!site.space.exists("data/a"));
    site.assert_tidy();
}

fn hopeless() {
    let site = Site::with_settings(
        "PartitionName=short Nodes=ALL MaxTime=5\nPartitionName=brief Nodes=ALL MaxTime=1",
        "rules.a = { slurm.partition = 'short,brief', timeout = '1h', run = 'true' }\nrules.b = { memory = '99GiB', run = 'true' }",
    );
    site.build(&[])
        .exits(1)
        .says("a failed: asking for 1 core, 60 min, partition short,brief")
        .says("1 core and 101376 MiB, which no machine");
    site.assert_tidy();
}

fn limited_memory() {
    let site = Site::with_settings(
        "PartitionName=small Nodes=ALL MaxMemPerNode=500 MaxCPUsPerNode=1",
        "rules.a = { slurm.partition = 'small', threads = 'all', run = 'dd if=/dev/zero of=/dev/null bs=300M count=1' }",
    );
    site.build(&[]).success();
    assert!(
        !site
            .build(&["--force", "a"])
            .success()
            .stderr
            .contains("repeating")
    );
    // As with a limit that the partition does not show.
    site.cluster.wrap("scontrol", "exit 1");
    site.build(&["--force", "a"])
        .success()
        .says("512 MiB")
        .says("now without guessed memory");
    site.assert_tidy();
}

fn interrupted_twice() {
    let site = Site::new(STUCK_ONCE);
    site.cluster.wrap("scancel", "sleep 3; $real \"$@\"");
    let build = site.start(&["a"]);
    site.await_line("first");
    build.signal("INT");
    site.await_line(site.cluster.path("scancel.calls").to_str().unwrap());
    // One that follows at once counts as the same.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    build.signal("INT");
    build.finish();
    in_time("the guard is done", || {
        !site.space.exists("data/.mimport/jobs")
    });
    assert_eq!(site.space.read("data/.mimport/state/a/tries"), "try\n");
}

fn unnamed() {
    let site = Site::new("rules.a = { slurm.args = ['--hold'], run = 'true' }");
    site.cluster.wrap("sbatch", "$real \"$@\" > /dev/null");
    site.build(&[])
        .exits(1)
        .says("did not tell the job's number");
    site.assert_tidy();
}

fn signalled() {
    let site = Site::new("rules.a.run = 'trap \"kill 0\" EXIT; sleep 9 &'");
    site.build(&[]).exits(1).says("as `kill 0` does");
    site.assert_tidy();
}

/// The one file below `data` whose path ends so, once there is one.
fn await_ending(site: &Site, ending: &str) -> PathBuf {
    let find = || {
        site.space
            .tree("data")
            .into_keys()
            .find(|path| path.ends_with(ending))
    };
    in_time(ending, || find().is_some());
    site.space.path(&format!("data/{}", find().unwrap()))
}

fn await_polls(site: &Site, count: usize) {
    let before = site.cluster.calls("squeue").len();
    in_time("squeue is called", || {
        site.cluster.calls("squeue").len() >= before + count
    });
}

fn late_outputs() {
    let site = Site::new(
        "rules.a = { out = 'late.txt', run = 'echo > waits; until [ -e go ]; do sleep 0.1; done; echo new > {out}' }",
    );
    let build = site.start(&[]);
    site.await_line("waits");
    build.signal("STOP");
    site.space.write("go", "");
    let files =
        [".made", "late.txt"].map(|ending| (await_ending(&site, ending), site.space.path(ending)));
    in_time("the job ends", || site.queue("%i").is_empty());
    files
        .iter()
        .for_each(|(place, aside)| fs::rename(place, aside).unwrap());
    build.signal("CONT");
    await_polls(&site, 2);
    for (place, aside) in &files {
        assert!(!site.space.exists("data/a"));
        fs::rename(aside, place).unwrap();
        std::thread::sleep(std::time::Duration::from_secs(2));
    }
    assert!(!build.finish().success().stderr.contains("repeating"));
    assert_eq!(site.space.read("data/a/late.txt"), "new\n");
}

fn late_inputs() {
    let site = Site::new(
        "rules.a = { in = 'now/x', out = 'x', slurm.args = ['--hold'], run = 'cp {in} {out}' }",
    );
    let rename = |from, to| fs::rename(site.space.path(from), site.space.path(to)).unwrap();
    site.space.write("old/x", "old");
    std::thread::sleep(std::time::Duration::from_millis(50));
    site.space.write("now/x", "new");
    let build = site.start(&[]);
    build.await_saying("queued a");
    rename("now", "new");
    rename("old", "now");
    site.cluster
        .ask("scontrol", &["release", &site.queue("%i")[0]]);
    build.await_saying("running a");
    await_polls(&site, 2);
    rename("now", "old");
    rename("new", "now");
    assert!(!build.finish().success().stderr.contains("repeating"));
    assert_eq!(site.space.read("data/a/x"), "new");
}
