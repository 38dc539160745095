//! Ready files, manifests and what is kept of each delivery.

use sha2::{Digest, Sha256};

use super::{NOTHING, example, kill_soon};
use crate::support::Space;

fn manifest(dataset: i64, files: &[(&str, &str)]) -> String {
    let entry = |(name, content): &(&str, &str)| {
        let checksum: String = Sha256::digest(content)
            .iter()
            .map(|byte| format!("{byte:02X}"))
            .collect();
        format!(
            r#"<file name="{name}" size="{}" checksum="{checksum}"/>"#,
            content.len()
        )
    };
    let entries: String = files.iter().map(entry).collect();
    format!(
        r#"<?xml version="1.0"?><manifest datasetId="{dataset}" checksumType="SHA256" fileCount="{}">{entries}</manifest>"#,
        files.len()
    )
}

fn send(space: &Space, label: &str, dataset: i64, files: &[(&str, &str)]) {
    files
        .iter()
        .for_each(|(name, content)| _ = space.write(&format!("inbox/{label}/{name}"), content));
    space.write(
        &format!("inbox/{label}/x-manifest.xml"),
        manifest(dataset, files),
    );
}

fn names(space: &Space, folder: &str) -> Vec<String> {
    space.tree(folder).into_keys().collect()
}

#[test]
fn only_complete_events_are_taken_and_only_new_files_processed() {
    let space = example("deliveries");
    space.run(&["plan"]).success();
    assert_eq!(space.build(&[]), NOTHING);
    send(&space, "", 1, &[("a/1.txt", "1\n2\n")]);
    send(&space, "other", 4, &[("c/1.txt", "9\n")]);
    assert_eq!(
        space.write("inbox/READY.first.1", "").build(&[]),
        ["station/a", "sum/a/1"]
    );

    send(&space, "p", 2, &[("a/1.txt", "1\n2\n"), ("a/2.txt", "4\n")]);
    send(&space, "q", 3, &[("b/1.txt", "5\n")]);
    assert_eq!(
        space.write("inbox/p.READY.second.2", "").build(&[]),
        NOTHING
    );
    space.write("inbox/q.READY.second.2", "");
    assert_eq!(
        space.build(&["--set", "inputs.readings.enabled=false"]),
        NOTHING
    );
    assert_eq!(
        space.build(&[]),
        ["station/a", "station/b", "sum/a/2", "sum/b/1"]
    );
    assert_eq!(space.read("data/station/a/sums"), "3\n4\n");
    assert_eq!(
        names(&space, "received/readings"),
        ["a/1.txt", "a/2.txt", "b/1.txt"]
    );
    assert_eq!(
        names(&space, "inbox"),
        [
            "other/c/1.txt",
            "other/x-manifest.xml",
            "p.x-manifest-ack.xml",
            "q.x-manifest-ack.xml",
            "x-manifest-ack.xml"
        ]
    );
    assert!(
        space
            .read("inbox/p.x-manifest-ack.xml")
            .contains(r#"fileCount="2" transferStatus="valid""#)
            && !space.exists("inbox/p")
    );
    assert_eq!(space.build(&["--force", "sum"]).len(), 3);
    space
        .run(&["show", "readings"])
        .prints("received delivery second (p) for readings: 1 new, 1 unchanged")
        .prints("new        a/2.txt");
    space
        .run(&["runs"])
        .prints("command [second (p), second (q)]");
}

#[test]
fn a_file_delivered_again_is_rebuilt_and_the_old_one_kept() {
    let space = example("deliveries");
    for (content, change) in [("1\n", "new"), ("2\n", "replaced")] {
        let run = space
            .write("inbox/p/a/1.txt", content)
            .write("inbox/p.READY.e.1", "")
            .run(&["build", "--json"])
            .success();
        assert_eq!(
            (
                &run.json()["deliveries"][0]["files"][0]["change"],
                space.read("data/sum/a%2F1/sum")
            ),
            (&change.into(), content.into())
        );
    }
    space.run(&["clean", "--all"]).success();
    assert_eq!(
        Vec::from_iter(
            space
                .tree("received/.records/readings/replaced")
                .into_values()
        ),
        [b"1\n"]
    );
    assert_eq!(space.read("received/readings/a/1.txt"), "2\n");
}

#[test]
fn a_bad_delivery_is_set_aside_whole_and_stops_nothing_else() {
    type Spoil = fn(&Space);
    let cases: [(Spoil, &str); 11] = [
        (
            |space| _ = space.write("inbox/bad/a/1.txt", "7\n"),
            "manifest's checksum",
        ),
        (
            |space| _ = space.write("inbox/bad/a/1.txt", ""),
            "has 0 bytes",
        ),
        (
            |space| _ = space.remove("inbox/bad/a/1.txt"),
            "a/1.txt is missing",
        ),
        (
            |space| _ = space.write("inbox/bad/stray", ""),
            "stray is not in the manifest",
        ),
        (
            |space| _ = space.write("inbox/bad/x-manifest.xml", "<manifest"),
            "cannot read x-manifest.xml",
        ),
        (
            |space| _ = space.write("inbox/bad/y-manifest.xml", ""),
            "2 manifests",
        ),
        (
            |space| send(space, "bad", 1, &[("a/1.txt", "1\n")]),
            "datasetId 1 was already delivered",
        ),
        (
            |space| {
                _ = space.write(
                    "inbox/bad/x-manifest.xml",
                    manifest(2, &[("../../import.toml", "")]),
                )
            },
            "not a path inside",
        ),
        (
            |space| {
                _ = space.write(
                    "inbox/bad/x-manifest.xml",
                    manifest(2, &[("a/1.txt", "1\n")]).replace("t=\"1\"", "t=\"2\""),
                )
            },
            "fileCount is 2",
        ),
        (
            |space| {
                std::os::unix::fs::symlink(space.path("import.toml"), space.path("inbox/bad/link"))
                    .unwrap()
            },
            "no file inside the delivery",
        ),
        (
            |space| send(space, "bad", 2, &[("a/1.txt", "1\n"), ("g", "")]),
            "g was received as a folder",
        ),
    ];
    for (spoil, cause) in cases {
        let space = example("deliveries");
        send(&space, "a", 1, &[("g/1.txt", "1\n")]);
        send(&space, "bad", 2, &[("a/1.txt", "1\n")]);
        spoil(&space);
        let sent = space.tree("inbox/bad");
        let run = space
            .write("inbox/a.READY.e.2", "")
            .write("inbox/bad.READY.e.2", "")
            .run(&["build", "--json"])
            .exits(1)
            .says(cause);
        assert_eq!(run.nodes("ran"), ["station/g", "sum/g/1"]);
        assert!(
            space.tree(run.json()["deliveries"][1]["set_aside"].as_str().unwrap()) == sent,
            "{cause}"
        );
        assert_eq!(names(&space, "received/readings"), ["g/1.txt"]);
        let answer = space
            .tree("inbox")
            .remove("bad.x-manifest-ack.xml")
            .map(String::from_utf8);
        assert!(
            answer.is_some_and(|answer| answer.unwrap().contains(r#"transferStatus="invalid">"#))
        );

        send(&space, "bad", 2, &[("a/1.txt", "1\n")]);
        assert_eq!(
            space.write("inbox/bad.READY.e.1", "").build(&[]),
            ["station/a", "sum/a/1"]
        );
    }
}

#[test]
fn ready_files_that_cannot_be_right_are_refused() {
    let cases = [
        (&["READY.e.2"][..], "has no label"),
        (&["p.READY.e.0"], "not a possible number"),
        (&["p.READY.e.99999999999"], "not a possible number"),
        (&["p.READY.e.2", "q.READY.e.3"], "disagree"),
        (&["p.READY.e.1", "q.READY.e.1"], "there are 2 ready files"),
        (&["...READY.e.1"], "names no folder"),
        (&["q.READY.e.1"], "no folder `q`"),
    ];
    for (files, cause) in cases {
        let space = example("deliveries");
        space.write("inbox/p/a/1.txt", "1\n");
        files
            .iter()
            .for_each(|file| _ = space.write(&format!("inbox/{file}"), ""));
        space.run(&["build"]).exits(1).says(cause);
        assert_eq!(space.build(&[]), NOTHING);
        assert_eq!(
            names(&space, ".")
                .iter()
                .filter(|name| name.ends_with("a/1.txt") || *name == "import.toml")
                .count(),
            2
        );
    }
}

fn survives_kills(inbox: &Space) {
    let space = Space::with_config(&format!(
        "inputs.files.deliveries = {:?}\nrules.r = {{ in = '@files', run = 'true' }}",
        inbox.root()
    ));
    for round in 0..20 {
        for label in ["p", "q"] {
            (0..15).for_each(|file| {
                _ = inbox.write(&format!("{label}{round}/{label}/{file}"), round.to_string())
            });
        }
        inbox
            .write(&format!("p{round}.READY.e{round:02}.2"), "")
            .write(&format!("q{round}.READY.e{round:02}.2"), "");
        kill_soon(&space, &["build"], round, 80_000);
    }
    space.build(&[]);
    let receipts = space.run(&["show", "files", "--json"]).json()["deliveries"]
        .as_array()
        .unwrap()
        .clone();
    assert!(
        receipts.len() == 40
            && receipts
                .iter()
                .all(|it| it["refusal"].is_null() && it["files"].as_array().unwrap().len() == 15)
    );
    let (current, replaced) = (
        space.tree("received/files"),
        space.tree("received/.records/files/replaced"),
    );
    assert!(current.len() == 30 && current.values().all(|content| content == b"19"));
    assert_eq!((replaced.len(), names(inbox, ".")), (19 * 30, vec![]));
}

#[test]
fn kill_9_loses_no_file_and_takes_none_twice() {
    survives_kills(&Space::new());
}

#[test]
#[cfg(target_os = "linux")]
fn nor_does_it_with_the_inbox_on_another_file_system() {
    survives_kills(&Space::within("/dev/shm"));
}

#[test]
fn the_event_that_became_complete_later_wins() {
    let space = example("deliveries");
    for (day, age) in [("thu", 60), ("fri", 0)] {
        let ready = format!("inbox/{day}.READY.{day}.1");
        space
            .write(&format!("inbox/{day}/x"), day)
            .write(&ready, "");
        let time = std::time::SystemTime::now() - std::time::Duration::from_secs(age);
        std::fs::File::open(space.path(&ready))
            .unwrap()
            .set_modified(time)
            .unwrap();
    }
    space.build(&[]);
    assert_eq!(space.read("received/readings/x"), "fri");
}

#[test]
fn a_file_that_changed_during_an_interrupted_receipt_is_not_taken() {
    let space = example("deliveries");
    space.write("inbox/p/x", "half");
    let claim = serde_json::json!({
      "format": 1, "event": "e", "time": "2030-01-01T00:00:00Z", "ready_files": [], "is_carried_out": false,
      "parts": [{"label": "p", "fault": null, "files": [{"path": {"Unix": b"x"}, "identity": [1, 5, 0, 0]}]}],
    });
    space.write(
        "received/.records/readings/pending/claim.json",
        claim.to_string(),
    );
    space.run(&["build"]).exits(1).says("x changed or went");
    assert!(space.exists("inbox/p/x") && !space.exists("received/readings/x"));
}

#[test]
fn a_manifest_counts_in_any_letter_case_and_names_a_wrong_encoding() {
    let space = Space::with_config("inputs.f = { deliveries = 'inbox' }");
    let deliver = |manifest: &[u8]| {
        space
            .write("inbox/ä.txt", "1")
            .write("inbox/X-Manifest.XML", manifest);
        space.write("inbox/READY.a.1", "").run(&["build"])
    };
    let text = manifest(0, &[("ä.txt", "1")]);
    let latin1 = encoding_rs::WINDOWS_1252.encode(&text).0;
    deliver(&latin1).exits(1).says("save the manifest as UTF-8");
    deliver(text.as_bytes()).success();
    assert_eq!(names(&space, "received/f"), ["ä.txt"]);
    assert!(space.exists("inbox/X-manifest-ack.xml"));
}
