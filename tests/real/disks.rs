//! The engine on real file systems that fill up or lose power, and the calls that it makes.

use std::process::Command;

use libtest_mimic::Trial;

use crate::needs::{Need, trial};
use crate::support::{BINARY, Run, Space};

const OWN_MOUNTS: Need = Need::Succeeds("unshare -rm mount -t tmpfs none /mnt");
const LOOP_DEVICES: Need = Need::Succeeds("unshare -m true && losetup -f && command -v mkfs.ext4");

const PROJECT: &str = r#"
    rules.a = { each = ["1", "2", "3"], in = "../seed", out = "f", run = "for n in $(seq 2000); do echo {item}; done | cat {in} - > {out}" }
    rules.all = { in = "@a", out = "f", run = "cat {in} > {out}" }
"#;

/// The machine's next start, as far as a process in this mount namespace can tell.
const RESTART: &str = "echo other > boot_id; mount --bind boot_id /proc/sys/kernel/random/boot_id";

pub fn trials() -> Vec<Trial> {
    vec![
        trial(
            "disks::a_full_disk_at_any_point_needs_no_manual_step",
            &[OWN_MOUNTS],
            full_disk,
        ),
        trial(
            "disks::a_power_cut_needs_no_manual_step",
            &[LOOP_DEVICES],
            power_cut,
        ),
        trial(
            "disks::unsynced_outputs_are_verified_after_a_restart",
            &[OWN_MOUNTS],
            restart,
        ),
        trial(
            "disks::nothing_to_do_opens_no_stamp_input_or_output",
            &[Need::Program("strace")],
            idle_calls,
        ),
    ]
}

/// A project in `clean` that is built from nothing, to compare with.
fn space() -> Space {
    let space = Space::new();
    space
        .write("seed", "new\n")
        .write("clean/import.toml", PROJECT)
        .build(&["-C", "clean"]);
    space
}

#[track_caller]
fn unshared(space: &Space, flags: &str, script: &str) -> Run {
    let mut command = Command::new("unshare");
    command
        .args([flags, "bash", "-euc", script])
        .env("M", BINARY)
        .current_dir(space.root());
    Run::of(&mut command).success()
}

fn full_disk() {
    let script = r#"
        mkdir disk; mount -t tmpfs -o size=256k none disk; cp clean/import.toml disk; cd disk
        for pages in $(seq 0 22); do
            "$M" clean --all > /dev/null
            if (( pages % 2 )); then echo old > ../seed; "$M" build -q; fi
            echo new > ../seed
            cat /dev/zero > filler 2> /dev/null || truncate -s -$((pages * 4096)) filler
            code=0; "$M" build -q || code=$?
            echo "exit $code"; (( code <= 1 ))
            rm filler; "$M" build -q
            cmp data/all/f ../clean/data/all/f
            [ -z "$(find data -name '.mimport-*')" ]
        done"#;
    unshared(&space(), "-rm", script)
        .prints("exit 1")
        .prints("exit 0")
        .says("No space left on device");
}

/// A copy of a mounted image holds what has reached the disk, and nothing else.
fn power_cut() {
    let script = format!(
        r#"
        truncate -s 16M image; mkfs.ext4 -q image; mkdir disk; mount -o loop image disk
        cp clean/import.toml disk; echo old > seed; "$M" build -qC disk a/1 a/2; sync -f disk
        echo new > seed; "$M" build -qC disk
        cp image cut-0
        sync disk/data; cp image cut-1
        sync disk/data/.mimport/index/files disk/data/.mimport/index/rules/*; cp image cut-2
        sync disk/data/a/*.finished disk/data/*.finished; cp image cut-3
        umount disk; {RESTART}
        for cut in cut-?; do
            mount -o loop $cut disk
            cmp -s disk/data/all/f clean/data/all/f || echo "$cut lost data"
            "$M" build -qC disk
            cmp disk/data/all/f clean/data/all/f
            umount disk
        done"#
    );
    unshared(&space(), "-m", &script)
        .prints("cut-0 lost data")
        .prints("cut-3 lost data");
}

/// A second write to a mapped page changes no metadata, as if the first had never reached the disk.
fn restart() {
    let space = space();
    let file = std::fs::File::options()
        .read(true)
        .write(true)
        .open(space.path("clean/data/all/f"))
        .unwrap();
    // SAFETY: nothing else changes or shortens this file while the map is written to.
    let mut map = unsafe { memmap2::MmapMut::map_mut(&file) }.unwrap();
    map[0] = b'n';
    assert!(space.build(&["-C", "clean"]).is_empty());
    map[0] = 0;
    assert_eq!(
        unshared(
            &space,
            "-rm",
            &format!("{RESTART}; \"$M\" build --json -C clean")
        )
        .nodes("ran"),
        ["all"]
    );
    assert!(space.read("clean/data/all/f").starts_with("new"));
}

fn idle_calls() {
    let space = space();
    let mut strace = Command::new("strace");
    strace
        .args(["-f", "-e", "trace=%file", BINARY, "build", "-C", "clean"])
        .current_dir(space.root());
    let calls = Run::of(&mut strace).success().says("index/rules/a").stderr;
    let is_data = |line: &&str| {
        ["seed", "/f\"", ".finished"]
            .iter()
            .any(|name| line.contains(name))
    };
    assert_eq!(
        calls
            .lines()
            .filter(|line| line.contains("open"))
            .find(is_data),
        None
    );
    assert!(
        !calls.contains("1.finished") && !calls.contains("unlink"),
        "{calls}"
    );
}
