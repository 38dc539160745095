//! Downloads from a real S3 server (MinIO) and over real TLS (OpenSSL), both on loopback.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;
use mimport::maps::osm::ObjectType;
use mimport::maps::shards::{DynamicMap, Fetcher, Policy, Remote, Shard, Sharding};
use mimport::remote::{Client, Location, Patience};

use crate::fleet;
use crate::http::isolate;
use crate::needs::{Need, trial};
use crate::support::{Run, Space, eventually};

const KEY: &str = "test-key-4711";
const SECRET: &str = "test-secret-4711";
const S3: &[Need] = &[Need::Program("minio"), Need::Program("curl")];

pub fn trials() -> Vec<Trial> {
    vec![
        trial("remote::an_s3_object", S3, an_s3_object),
        trial(
            "remote::an_s3_prefix_of_several_pages",
            S3,
            an_s3_prefix_of_several_pages,
        ),
        trial(
            "remote::the_library_writes_and_reads_s3",
            S3,
            the_library_writes_and_reads_s3,
        ),
        trial(
            "remote::probes_from_s3_and_tiles_to_it",
            S3,
            probes_and_tiles,
        ),
        trial("remote::shards_from_s3", S3, shards_from_s3),
        trial("remote::https", &[Need::Program("openssl")], https),
    ]
}

/// A server's process, which ends with the test.
struct Service {
    child: Child,
    address: String,
}

impl Service {
    /// `command` gets the address to listen on as its last argument.
    fn start(command: &mut Command) -> Self {
        let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
        let address = free.unwrap().to_string();
        let command = command
            .arg(&address)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let service = Self {
            child: command.spawn().unwrap(),
            address,
        };
        eventually("the server listens", || {
            TcpStream::connect(&service.address).is_ok()
        });
        service
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// MinIO with the bucket `maps`. curl fills it, so that no mistake of ours can cancel out.
struct Minio {
    service: Service,
    folder: Space,
}

impl Minio {
    fn start() -> Self {
        let folder = Space::new();
        let mut command = Command::new(crate::needs::program("minio").unwrap());
        command.env_clear().env("HOME", folder.root());
        command.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)]);
        command.envs(
            ["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")),
        );
        let service = Service::start(
            command
                .arg("server")
                .arg(folder.path("store"))
                .arg("--address"),
        );
        let minio = Self { service, folder };
        eventually("the bucket is made", || {
            minio.curl(&["-X", "PUT"], "").code == Some(0)
        });
        minio
    }

    fn curl(&self, args: &[&str], key: &str) -> Run {
        let mut command = Command::new("curl");
        isolate(&mut command).current_dir(self.folder.root());
        command.args([
            "-q",
            "-fsS",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            &format!("{KEY}:{SECRET}"),
        ]);
        command
            .args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
            .args(args);
        Run::of(command.arg(format!("http://{}/maps/{key}", self.service.address)))
    }

    /// `keys` may hold one of curl's ranges.
    fn put(&self, keys: &str, content: &str) {
        self.curl(&["-X", "PUT", "--data-binary", content], keys)
            .success();
    }

    fn build(&self, space: &Space, secret: &str) -> Run {
        self.run(space, space.command(&["build", "-v", "--json"]), secret)
    }

    fn run(&self, space: &Space, mut command: Command, secret: &str) -> Run {
        isolate(&mut command).env(
            "AWS_ENDPOINT_URL",
            format!("http://{}", self.service.address),
        );
        let run = Run::of(
            command
                .env("AWS_ACCESS_KEY_ID", KEY)
                .env("AWS_SECRET_ACCESS_KEY", secret),
        );
        let texts = space
            .tree("")
            .into_values()
            .chain([format!("{run:?}").into_bytes()]);
        for text in texts.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()) {
            assert!(
                !text.contains(KEY) && !text.contains(secret) && !text.contains("X-Amz"),
                "{text}"
            );
        }
        run
    }
}

fn project(url: &str, with: &str) -> Space {
    Space::with_config(&format!(
        "[rules.get]\nurl = '{url}'\nrefresh = 'always'\nwith = {{ {with} }}\n[rules.use]\nin = '@get'\nrun = 'ls -R {{in}} > {{dir}}/list'"
    ))
}

fn modified(space: &Space, path: &str) -> (u64, i64) {
    let metadata = space.path(path).metadata().unwrap();
    (metadata.ino(), metadata.mtime_nsec())
}

fn an_s3_object() {
    let minio = Minio::start();
    let (key, path) = (
        "a/Z%C3%BCrich%20%2B%2050%25.txt",
        "data/get/Zürich + 50%.txt",
    );
    minio.put(key, "one");
    let space = project("s3://maps/a/Zürich + 50%.txt", "");
    assert_eq!(
        minio.build(&space, SECRET).success().nodes("ran"),
        ["get", "use"]
    );
    let first = modified(&space, path);
    assert_eq!(minio.build(&space, SECRET).success().nodes("ran"), ["get"]);
    assert_eq!(modified(&space, path), first);

    minio.put(key, "two");
    minio
        .build(&space, "wrong-secret")
        .exits(1)
        .says("SignatureDoesNotMatch");
    assert_eq!(space.read(path), "one");
    minio.build(&space, SECRET).success();
    assert_eq!(space.read(path), "two");
    minio
        .build(&project("s3://maps/none", ""), SECRET)
        .exits(1)
        .says("NoSuchKey");
    minio
        .build(&project("s3://none/a/", ""), SECRET)
        .exits(1)
        .says("NoSuchBucket");
    minio
        .build(&project("s3://maps/none/", ""), SECRET)
        .exits(1)
        .says("no object under this prefix");
}

fn an_s3_prefix_of_several_pages() {
    let minio = Minio::start();
    minio.put("days/[0001-1050].csv", "one");
    for key in ["days/sub/a%20b%2Bc.csv", "days/notes.txt", "days-old/x.csv"] {
        minio.put(key, "other");
    }
    let space = project("s3://maps/days/", "match = '*.csv'");
    minio.build(&space, SECRET).success();
    let mut expected: std::collections::BTreeMap<_, _> = (1..=1050)
        .map(|day| (format!("{day:04}.csv"), b"one".to_vec()))
        .collect();
    expected.insert("sub/a b+c.csv".into(), b"other".into());
    assert!(space.tree("data/get") == expected);
    let (folder, kept) = (
        modified(&space, "data/get"),
        modified(&space, "data/get/0001.csv"),
    );
    assert_eq!(minio.build(&space, SECRET).success().nodes("ran"), ["get"]);
    assert_eq!(modified(&space, "data/get"), folder);

    minio.curl(&["-X", "DELETE"], "days/0002.csv").success();
    expected.remove("0002.csv");
    minio.build(&space, SECRET).success();
    assert!(space.tree("data/get") == expected);
    minio.put("days/[1050-1051].csv", "two");
    expected.extend(["1050.csv", "1051.csv"].map(|name| (name.into(), b"two".into())));
    assert_eq!(
        minio.build(&space, SECRET).success().nodes("ran"),
        ["get", "use"]
    );
    assert!(space.tree("data/get") == expected);
    assert_eq!(modified(&space, "data/get/0001.csv"), kept);
}

fn client_of(minio: &Minio) -> Client {
    let endpoint = format!("http://{}", minio.service.address);
    let variables = [
        ("AWS_ENDPOINT_URL", &*endpoint),
        ("AWS_ACCESS_KEY_ID", KEY),
        ("AWS_SECRET_ACCESS_KEY", SECRET),
    ];
    Client::new(Patience::default()).with_s3_variables(&variables)
}

fn shards_from_s3() {
    let (minio, space) = (Minio::start(), Space::new());
    space.copy(
        &crate::support::repository("examples/town/town.osm"),
        "town.osm",
    );
    let args = [
        "step",
        "shards",
        "--in",
        "town.osm",
        "--with",
        "max_nodes=40",
        "--out",
        "out",
    ];
    space.run(&args).success();
    for name in space.tree("out").keys() {
        let path = space.path(&format!("out/{name}"));
        minio
            .curl(&["-T", path.to_str().unwrap()], &format!("shards/{name}"))
            .success();
    }
    let cached = || {
        let folder = Location::parse("s3://maps/shards/").unwrap();
        let remote = Remote::new(client_of(&minio), folder, space.path("cache"));
        assert_eq!(remote.fetch(Shard::ROOT).unwrap(), None);
        let sharding = remote.sharding().unwrap();
        let start = sharding.shard_at("47,8".parse().unwrap());
        let mut map = DynamicMap::open(sharding, remote, start, Policy::indefinite()).unwrap();
        let ways = space.read("town.osm").matches("<way ").count();
        assert_eq!(map.features(ObjectType::Way).unwrap().len(), ways);
        let names = space.tree("cache").into_keys();
        Vec::from_iter(names.map(|name| modified(&space, &format!("cache/{name}"))))
    };
    let first = cached();
    assert!(first.len() > 4 && cached() == first);
}

fn the_library_writes_and_reads_s3() {
    let minio = Minio::start();
    let client = client_of(&minio);
    let tile = Location::parse("s3://maps/tiles")
        .unwrap()
        .join("0/a b")
        .unwrap();
    assert_eq!(client.read(&tile).unwrap(), None);
    client.write(&tile, b"speeds").unwrap();
    assert_eq!(minio.curl(&[], "tiles/0/a%20b").success().stdout, "speeds");
    assert_eq!(client.read(&tile).unwrap().unwrap(), b"speeds");
    assert!(
        client
            .read(&Location::parse("s3://none/a").unwrap())
            .is_err()
    );
}

fn https() {
    let site = Space::new();
    site.write(
        "a.txt",
        "HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nsecure",
    );
    let openssl = |args: &str| {
        let mut command = Command::new("openssl");
        command.args(args.split(' ')).current_dir(site.root());
        command
    };
    for name in ["own", "other"] {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.pem -subj /CN={name} \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
        );
        Run::of(&mut openssl(&args)).success();
    }
    let server = Service::start(&mut openssl(
        "s_server -HTTP -key own.key -cert own.pem -accept",
    ));
    let space = project(&format!("https://{}/a.txt", server.address), "");
    let build = |trusted: &str| {
        Run::of(isolate(&mut space.command(&["build"])).env("SSL_CERT_FILE", site.path(trusted)))
    };
    build("other.pem")
        .exits(1)
        .says("no secure connection")
        .says("SSL_CERT_FILE");
    build("own.pem").success();
    assert_eq!(space.read("data/get/a.txt"), "secure");
}

fn probes_and_tiles() {
    let (minio, space) = (
        Minio::start(),
        fleet::project(
            "inputs.probes = 's3://maps/probes/'\nvars.tile_destinations = ['s3://maps/out/built']",
        ),
    );
    let text = fleet::csv(&fleet::fleet(12, fleet::MORNING, 600, 12));
    minio.put("probes/monday.csv", &text);
    minio.build(&space, SECRET).success();
    let mut stream = space.command(&["traffic", "stream", "-o", "s3://maps/out/live"]);
    stream.stdin(std::fs::File::open(space.write("input", text).path("input")).unwrap());
    minio.run(&space, stream, SECRET).success();

    let (reader, tiles) = (project("s3://maps/out/", ""), space.tree("data/tiles"));
    minio.build(&reader, SECRET).success();
    assert!(tiles.len() == 4 && reader.tree("data/get/built") == tiles);
    assert_eq!(
        fleet::rows(&reader.tree("data/get/live")),
        fleet::rows(&tiles)
    );
}
