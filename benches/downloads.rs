//! Downloads beside curl, from servers on loopback.

#[path = "../tests/support/http.rs"]
mod http;
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use http::{Reply, Server};
use support::{Cost, measure, median, median_of, mimport, print_ratio, wanted};

const DATE: &str = "Mon, 05 Jan 2015 10:00:00 GMT";

fn main() {
    // Each run of the loop takes two minutes; `sampled` times a tenth of it.
    if wanted("unchanged") {
        unchanged(1);
    } else if wanted("sampled") {
        unchanged(10);
    }
    if wanted("large") {
        large();
    }
}

fn bash(folder: &Path, script: &str) -> Cost {
    measure(
        Command::new("bash")
            .args(["-ec", script])
            .current_dir(folder),
    )
}

/// curl asks for one in `stride` of the sources, and its time is scaled up.
fn unchanged(stride: usize) {
    let servers = Vec::from_iter((1..=20).map(|host| Server::on(&format!("127.0.0.{host}"))));
    let mut rows = Vec::new();
    for (host, server) in servers.iter().enumerate() {
        server.handle("*", |request| {
            std::thread::sleep(Duration::from_millis(50));
            let reply = match request.header("if-modified-since") {
                Some(_) => Reply::status(304),
                None => Reply::ok("stop_id,stop_name\n".repeat(500)),
            };
            reply.header("Last-Modified", DATE)
        });
        rows.extend((0..100).map(|feed| {
            format!(
                "{host}-{feed},{}\n",
                server.url(&format!("/{feed}/feed.txt"))
            )
        }));
    }
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let config = "[rules.feeds]\neach = 'feeds.csv'\nurl = '{item.url}'\nrefresh = 'always'";
    fs::write(root.join("import.toml"), config).unwrap();
    fs::write(
        root.join("feeds.csv"),
        format!("name,url\n{}", rows.concat()),
    )
    .unwrap();
    fs::write(
        root.join("sample"),
        String::from_iter(rows.into_iter().step_by(stride)),
    )
    .unwrap();
    let all_are = |status, count| {
        let statuses = Vec::from_iter(servers.iter().flat_map(Server::statuses));
        assert!(statuses == vec![status; count]);
    };
    let build = |status| {
        let cost = measure(&mimport(root, &["build"]));
        all_are(status, 2000);
        cost
    };
    println!("2,000 new sources: {:.2} s", build(200).seconds);
    let ours = median(3, || build(304));
    let mut curl = bash(
        root,
        "while IFS=, read -r name url; do f=data/feeds/$name/feed.txt; curl -qfsS -z $f -o $f $url; done < sample",
    );
    all_are(304, 2000 / stride);
    curl.seconds *= stride as f64;
    print_ratio("2,000 unchanged sources", ours, "a loop of curl -z", curl);
}

fn large() {
    let server = Server::start();
    let block = Vec::from_iter(
        (0..1u32 << 18).flat_map(|word| word.wrapping_mul(0x9e37_79b9).to_le_bytes()),
    );
    let url = server.handle("/large.bin", move |_| {
        Reply::ok(block.clone())
            .repeated(2048)
            .header("ETag", "\"1\"")
    });
    let (mut ours, mut curl) = (Vec::new(), Vec::new());
    let in_new_folder = |run: &dyn Fn(&Path) -> Cost, file: &str| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(
            folder.path().join("import.toml"),
            format!("[inputs]\nlarge = '{url}'"),
        )
        .unwrap();
        bash(folder.path(), "sync");
        let cost = run(folder.path());
        assert_eq!(folder.path().join(file).metadata().unwrap().len(), 2 << 30);
        cost
    };
    for _ in 0..3 {
        ours.push(in_new_folder(
            &|root| measure(&mimport(root, &["build"])),
            "data/large/large.bin",
        ));
        curl.push(in_new_folder(
            &|root| bash(root, &format!("curl -qfsS -O {url}; sync")),
            "large.bin",
        ));
    }
    print_ratio(
        "2 GiB, with its fingerprint",
        median_of(ours),
        "curl and sync",
        median_of(curl),
    );
}
