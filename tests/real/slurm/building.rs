//! What a build on a healthy cluster gives, and what it asks of Slurm.

use std::collections::BTreeMap;
use std::fs;
use std::time::Instant;

use super::{Site, Tests, in_time};
use crate::support::{BINARY, Run, Space, repository};

pub const QUICK: Tests = &[
    ("the_packs_give_the_same_bytes_as_a_local_build", packs),
    ("rules_become_requests_and_work_as_they_do_locally", rules),
    ("a_secret_reaches_the_command_and_no_file", secrets),
];

pub const SLOW: Tests = &[
    ("arrays_shrink_to_the_clusters_limits", limits),
    ("pools_and_the_jobs_in_flight_are_limited", pools),
    (
        "fail_fast_withdraws_queued_jobs_and_lets_running_ones_finish",
        fail_fast,
    ),
    ("watch_builds_on_the_cluster_and_publishes", watching),
    ("a_terminal_tells_queued_from_running", terminal),
];

fn outputs(space: &Space) -> BTreeMap<String, Vec<u8>> {
    let mut files = space.tree("data");
    files.retain(|path, _| !path.starts_with(".mimport") && !path.ends_with(".finished"));
    files
}

/// Builds what `fill` puts into a folder on the cluster and locally, and gives the outputs.
fn same_as_locally(fill: impl Fn(&Space)) -> BTreeMap<String, Vec<u8>> {
    let (site, local) = (Site::new(""), Space::new());
    fill(&site.space);
    fill(&local);
    let run = site.build(&[]).success();
    let ran = run.nodes("ran");
    assert_eq!(ran, local.build(&[]));
    ran.iter()
        .fold(run, |run, node| run.says(&format!("queued {node} as job")));
    let (made, expected) = (outputs(&site.space), outputs(&local));
    assert!(made.keys().eq(expected.keys()));
    assert_eq!(
        made.keys().find(|path| made[*path] != expected[*path]),
        None
    );
    site.assert_tidy();
    assert_eq!(site.space.build(&[]), [""; 0]);
    made
}

fn packs() {
    let made = same_as_locally(|space| {
        space.copy(&repository("import.toml"), "import.toml");
        space.copy(&repository("examples/town"), "examples/town");
    });
    assert!(
        made.contains_key("schedule/schedule.raw") && made.contains_key("export/town/gtfs.zip")
    );
}

/// It needs osmium.
pub fn shards() {
    let made = same_as_locally(|space| {
        space.copy(&repository("examples/shards"), ".");
        space.write(
            "import.toml",
            space.read("import.toml") + "\n[rules.shards.with]\nmax_nodes = 40\n",
        );
        let mut sort = std::process::Command::new("osmium");
        sort.arg("sort").arg(repository("examples/town/town.osm"));
        Run::of(sort.arg("-o").arg(space.path("map.osm.pbf"))).success();
    });
    assert!(
        made.keys()
            .filter(|path| path.starts_with("dead-ends/"))
            .count()
            > 1
    );
    assert!(made["merged/dead-ends.csv"].len() > "way,node\n".len());
}

fn rules() {
    let site = Site::new("");
    let config = r#"
        [settings]
        slurm = { partition = "build", args = ["--nice=3"] }

        [rules.many]
        each = ["a b", "%j", "c,d", "$(x)"]
        out = "{item}.txt"
        run = '''echo {item} > {out}; echo said {item}; echo '{"note": "noted"}' >> "$MIMPORT_EVENTS"'''
        [rules.sized]
        threads = 3
        memory = "300MiB"
        timeout = "61m"
        slurm.args = ["--comment=mine"]
        start_from = "seed.txt"
        depfile = "{dir}/x.d"
        run = 'echo {threads} > {dir}/threads; echo "x: extra.txt" > {dir}/x.d; dd if=/dev/zero of=/dev/null bs=40M count=1'
        [rules.whole]
        threads = "all"
        run = "echo {threads} > {dir}/threads"
        [rules.here]
        runner = "local"
        run = "echo ${SLURM_JOB_ID:-none} > {dir}/job"
        [rules.again]
        retries = 1
        run = "echo try >> {state}/tries; [ $(wc -l < {state}/tries) = 2 ]"
        [rules.checked]
        run = "echo made"
        check.run = "echo too small; exit 4"
        [rules.late]
        timeout = "1s"
        run = "sleep 600"
        [rules.flaky]
        each = ["1", "0"]
        tolerate = 1
        run = "exit {item}"
        [rules.huge]
        threads = 64
        run = "true"
        [rules.nowhere]
        slurm.partition = "nowhere"
        run = "true"
    "#;
    const ROOT: &str = "a b%j,'c";
    let space = &site.space;
    let path = |name: &str| format!("{ROOT}/{name}");
    space
        .write(&path("import.toml"), config)
        .write(&path("seed.txt"), "seed")
        .write(&path("extra.txt"), "1");
    let mut command = site.build_command(&["-C", ROOT]);
    let start = Instant::now();
    // Heeded, each of these would break the build.
    command.envs([
        ("SBATCH_WAIT", "1"),
        ("SBATCH_ARRAY_INX", "5-6"),
        ("SBATCH_MEM_PER_CPU", "99G"),
        ("SQUEUE_PARTITION", "other"),
    ]);
    let run = site.spawn(&mut command).finish().exits(1);
    assert!(site.cluster.calls("squeue").len() as u64 <= start.elapsed().as_secs());
    assert_eq!(
        run.nodes("failed"),
        ["checked", "huge", "late", "nowhere"],
        "{}",
        run.stderr
    );
    assert_eq!(run.nodes("tolerated"), ["flaky/1"]);
    run.says("many/%j: noted")
        .says("check: the command exited with code 4")
        .says("command: echo too small; exit 4")
        .says("timed out after 1s")
        .says("it asks for 64 cores, which no machine of the partition build has")
        .says("invalid partition specified: nowhere")
        .says("retry 1 of 1");
    for (file, content) in [
        ("many/$(x)/$(x).txt", "$(x)\n"),
        ("sized/threads", "3\n"),
        ("sized/seed.txt", "seed"),
        ("whole/threads", "2\n"),
        ("here/job", "none\n"),
        (".mimport/state/again/tries", "try\ntry\n"),
    ] {
        assert_eq!(space.read(&path(&format!("data/{file}"))), content);
    }
    space
        .run(&["-C", ROOT, "log", "many/a b"])
        .prints("said a b");
    space
        .run(&["-C", ROOT, "log", "checked"])
        .prints("made\ntoo small");
    assert!(
        space.read_json(&path("data/sized.finished"))["peak_memory"]
            .as_u64()
            .unwrap()
            > 40 << 20
    );
    let jobs = site
        .cluster
        .ask("squeue", &["-h", "-t", "all", "-o", "%k %c %m %l %y"]);
    assert!(jobs.contains("mine 3 300M 1:12:00 3"), "{jobs}");
    assert!(!space.exists(&path("data/.mimport/jobs")));
    site.assert_tidy();

    space.write(&path("extra.txt"), "2");
    let local = [
        "-C",
        ROOT,
        "many",
        "sized",
        "whole",
        "again",
        "--set",
        "rules.whole.runner=local",
    ];
    assert_eq!(space.build(&local), ["sized"]);
}

fn secrets() {
    const SECRET: &str = "swordfish,0451 x";
    let site = Site::new(
        r#"
        rules.a.secrets = ["KEY"]
        rules.a.run = '''echo "key $KEY ${OTHER:-unset}"; rev <<< "$KEY" > {dir}/reversed; echo > waits; until [ -e go ]; do sleep 0.1; done'''
        rules.a.tools = ["!waits", "!go"]
        "#,
    );
    let build = site.spawn(
        site.build_command(&[])
            .envs([("KEY", SECRET), ("OTHER", SECRET)]),
    );
    site.await_line("waits");
    in_time("the log shows", || {
        site.space.run(&["log", "a"]).stdout == "key *** unset\n"
    });
    assert!(
        !site
            .cluster
            .ask("scontrol", &["-d", "show", "job"])
            .contains(SECRET)
    );
    let files = [site.space.root(), site.cluster.folder()]
        .into_iter()
        .flat_map(walkdir::WalkDir::new)
        .flatten();
    let mut files: Vec<_> = files
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect();
    assert!(
        files.iter().any(|path| path.ends_with("environment")),
        "Slurm's copy is among them"
    );
    files.extend(
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path().join("cmdline")),
    );
    // As bytes, and as the numbers that JSON makes of them.
    let spellings = [
        SECRET.to_owned(),
        format!("{:?}", SECRET.as_bytes()).replace(' ', ""),
    ];
    for path in files {
        let content = fs::read(&path).unwrap_or_default();
        assert!(
            spellings
                .iter()
                .all(|text| memchr::memmem::find(&content, text.as_bytes()).is_none()),
            "{path:?}"
        );
    }
    site.space.write("go", "");
    build.finish().success();
    assert_eq!(
        site.space.read("data/a/reversed").trim(),
        String::from_iter(SECRET.chars().rev())
    );
}

fn limits() {
    let items: Vec<u32> = (0..24).collect();
    let config = format!("rules.a = {{ each = {items:?}, run = 'echo {{item}} >> ran' }}");
    let site = Site::with_settings("MaxArraySize=5\nMaxJobCount=10\nMinJobAge=2", &config);
    let run = site.build(&[]).success().says("Slurm takes no more jobs");
    assert_eq!(
        (
            run.nodes("ran").len(),
            site.space.read("ran").lines().count()
        ),
        (24, 24)
    );
    site.assert_tidy();
}

fn pools() {
    let site = Site::new(
        r#"
        settings.slurm.jobs = 3
        rules.pooled = { each = [1, 2, 3], pool = "one", run = "mkdir pool; sleep 1; rmdir pool", tools = ["!pool"] }
        rules.free = { each = [1, 2, 3, 4, 5, 6], run = "touch now/{item}; sleep 1; ls now | wc -l > {dir}/n; rm now/{item}" }
        "#,
    );
    fs::create_dir(site.space.path("now")).unwrap();
    assert_eq!(site.build(&["-j1"]).success().nodes("ran").len(), 9);
    let most = site
        .space
        .tree("data/free")
        .into_iter()
        .filter(|(path, _)| path.ends_with("/n"))
        .map(|(_, count)| count)
        .max();
    assert!(
        [b"2\n", b"3\n"]
            .iter()
            .any(|count| most.as_deref() == Some(&count[..])),
        "{most:?}"
    );
}

fn fail_fast() {
    let site = Site::new(
        r#"
        rules.runs.run = "echo > waits; until [ -e go ]; do sleep 0.1; done"
        rules.fails = { runner = "local", run = "until [ -e now ]; do sleep 0.1; done; false" }
        rules.queued = { each = [1, 2], slurm.args = ["--hold"], run = "true" }
        "#,
    );
    let build = site.start(&["--fail-fast"]);
    site.await_line("waits");
    in_time("all are submitted", || site.queue("%i").len() == 3);
    site.space.write("now", "");
    in_time("two are cancelled", || site.queue("%i").len() == 1);
    site.space.write("go", "");
    let run = build.finish().exits(1);
    assert_eq!(run.nodes("ran"), ["runs"]);
    assert_eq!(run.nodes("blocked"), ["queued/1", "queued/2"]);
    site.assert_tidy();
}

fn watching() {
    let site = Site::new(
        r#"
        publish = { to = "now", nodes = "a" }
        rules.a = { in = "src/*", out = "all", run = 'ls {previous} > {dir}/before; cat {in} > {out}' }
        "#,
    );
    site.space.write("src/1", "one\n");
    let watch = site.spawn(&mut site.command(&["watch", "--publish", "--runner", "slurm"]));
    assert_eq!(site.await_line("now/a/all"), "one");
    watch.await_saying("watching");
    site.space.write("new", "two\n");
    fs::rename(site.space.path("new"), site.space.path("src/2")).unwrap();
    in_time("it is published", || {
        site.space.read("now/a/all") == "one\ntwo\n"
    });
    assert_eq!(site.space.read("data/a/before"), "all\nbefore\n");
    watch.signal("TERM");
    watch.finish().success();
    assert_eq!(site.cluster.calls("sbatch").len(), 2);
    site.assert_tidy();
}

fn terminal() {
    let site = Site::new(
        r#"rules.wide = { each = ["a", "b", "c"], threads = 4, progress = '(\d+)%', run = "echo 40%; sleep 600" }"#,
    );
    let tmux = |arguments: &[&str]| {
        let mut command = std::process::Command::new("tmux");
        command
            .arg("-S")
            .arg(site.cluster.path("tmux"))
            .args(arguments)
            .current_dir(site.space.root());
        Run::of(site.cluster.join(&mut command)).stdout
    };
    tmux(&[
        "new",
        "-d",
        "-x80",
        "-y24",
        "bash",
        "-c",
        "trap : INT; \"$0\" build --runner slurm; echo exit $?; sleep 60",
        BINARY,
    ]);
    let shows = |text: &str| in_time(text, || tmux(&["capture-pane", "-pJ"]).contains(text));
    shows("running  0/3  2 in Slurm's queue (");
    shows("40%");
    tmux(&["send-keys", "C-c"]);
    shows("exit 130");
    tmux(&["kill-server"]);
    site.assert_tidy();
}
