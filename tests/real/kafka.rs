//! `mimport traffic stream` on Kafka: librdkafka's mock cluster, or the broker that
//! `MIMPORT_TEST_KAFKA_BROKERS` names.

use std::collections::BTreeMap;
use std::fs::File;
use std::process::Child;
use std::time::{Duration, Instant};

use libtest_mimic::Trial;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, DefaultProducerContext, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use rustix::process::{Pid, Signal, kill_process};

use crate::fleet::{HOUR, MORNING, Probe, agreement, built, fleet, rows};
use crate::http::{Reply, Server, isolate};
use crate::needs::trial;
use crate::support::Space;

const PARTITIONS: i32 = 3;
const WAIT: Duration = Duration::from_secs(120);

pub fn trials() -> Vec<Trial> {
    vec![
        trial(
            "kafka::a_restart_reopens_no_period_of_an_idle_partition",
            &[],
            idle_partition,
        ),
        trial("kafka::a_killed_consumer_loses_nothing", &[], killed),
        trial(
            "kafka::a_second_consumer_joins_and_dies",
            &[],
            second_consumer,
        ),
        trial("kafka::a_sink_that_is_down_loses_nothing", &[], sink_down),
        trial("kafka::a_duration_ends_with_the_open_tiles", &[], duration),
    ]
}

/// A project with the batch's tiles, and two fresh topics.
struct Scene {
    space: Space,
    probes: Vec<Probe>,
    config: ClientConfig,
    name: String,
    key: fn(&Probe) -> &str,
    _mock: Option<MockCluster<'static, DefaultProducerContext>>,
}

/// It is killed when it is dropped.
struct Consumer(Child);

impl Drop for Consumer {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Scene {
    /// Four hours, in which some pairs have enough vehicles, and hardly any has in one partition.
    fn new() -> Self {
        let probes = fleet(48, MORNING, 3 * HOUR + 1200, 60);
        let space = built(&probes, "rules.tiles.with.privacy = 3");
        let name = format!(
            "mimport-test{}",
            space.root().file_name().unwrap().display()
        );
        let (topics, mut config) = ([name.clone(), format!("{name}-tiles")], ClientConfig::new());
        let mut _mock = None;
        if let Ok(brokers) = std::env::var("MIMPORT_TEST_KAFKA_BROKERS") {
            let admin: AdminClient<_> = config.set("bootstrap.servers", brokers).create().unwrap();
            let topics = topics
                .each_ref()
                .map(|it| NewTopic::new(it, PARTITIONS, TopicReplication::Fixed(1)));
            let runtime = tokio::runtime::Builder::new_current_thread()
                .build()
                .unwrap();
            let results = runtime.block_on(admin.create_topics(&topics, &AdminOptions::new()));
            assert!(results.unwrap().iter().all(Result::is_ok));
        } else {
            let mock = _mock.insert(MockCluster::new(1).unwrap());
            topics
                .iter()
                .for_each(|it| mock.create_topic(it, PARTITIONS, 1).unwrap());
            config.set("bootstrap.servers", mock.bootstrap_servers());
        }
        Self {
            space,
            probes,
            config,
            name,
            key: |probe| &probe.vehicle,
            _mock,
        }
    }

    /// Sends the probes of these minutes.
    fn produce(&self, minutes: std::ops::Range<i64>) {
        let producer: BaseProducer = self
            .config
            .clone()
            .set("max.in.flight", "1")
            .create()
            .unwrap();
        for probe in self
            .probes
            .iter()
            .filter(|it| minutes.contains(&((it.time - MORNING) / 60)))
        {
            let (text, key) = (probe.json(), (self.key)(probe));
            producer
                .send(BaseRecord::to(&self.name).key(key).payload(&text))
                .unwrap();
        }
        producer.flush(WAIT).unwrap();
    }

    fn start(&self, log: &str, args: &[&str]) -> Consumer {
        let (name, brokers) = (&self.name, self.config.get("bootstrap.servers").unwrap());
        let mut command = self
            .space
            .command(&["traffic", "stream", "--json", "-p", "3", "-b", brokers]);
        isolate(&mut command).args([
            "-t",
            &format!("{name},unused,{name}-tiles"),
            "--group",
            name,
        ]);
        command
            .args([
                "-X",
                "session.timeout.ms=6000",
                "-X",
                "heartbeat.interval.ms=500",
            ])
            .args(args);
        command.stdout(File::create(self.space.path(&format!("{log}.json"))).unwrap());
        Consumer(
            command
                .stderr(File::create(self.space.path(&format!("{log}.log"))).unwrap())
                .spawn()
                .unwrap(),
        )
    }

    /// Stops a consumer in good order, and gives its summary.
    fn stop(&self, log: &str, mut consumer: Consumer) -> serde_json::Value {
        kill_process(Pid::from_child(&consumer.0), Signal::TERM).unwrap();
        assert!(consumer.0.wait().unwrap().success(), "{}", self.logs());
        self.space.read_json(&format!("{log}.json"))
    }

    fn logs(&self) -> String {
        let logs = self
            .space
            .tree("")
            .into_iter()
            .filter(|it| it.0.ends_with(".log") && !it.0.contains('/'));
        logs.map(|(name, text)| format!("\n{name}:\n{}", String::from_utf8_lossy(&text)))
            .collect()
    }

    #[track_caller]
    fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let start = Instant::now();
        while !holds() {
            assert!(
                start.elapsed() < WAIT,
                "waited in vain until {what}{}",
                self.logs()
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn has_committed(&self) -> bool {
        let consumer: BaseConsumer = self
            .config
            .clone()
            .set("group.id", &self.name)
            .create()
            .unwrap();
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.name, 0, PARTITIONS - 1);
        let list = consumer.committed_offsets(list, WAIT).unwrap();
        list.elements()
            .iter()
            .all(|it| matches!(it.offset(), Offset::Offset(1..)))
    }

    /// Nothing is lost, doubled or shown that the batch's cull removes.
    #[track_caller]
    fn await_the_batchs_rows(&self, mut tiles: impl FnMut() -> BTreeMap<String, Vec<u8>>) {
        let pairs = |rows: &[String]| {
            Vec::from_iter(
                rows.iter()
                    .map(|it| Vec::from_iter(it.split(',').take(3)).join(",")),
            )
        };
        let batch = rows(&self.space.tree("data/tiles"));
        assert!(batch.len() > 500);
        self.until("all pairs are there, as often as in the batch", || {
            pairs(&rows(&tiles())) == pairs(&batch)
        });
        assert!(agreement(&rows(&tiles()), &batch) >= 0.99);
    }
}

fn killed() {
    let scene = Scene::new();
    scene.produce(0..100);
    let first = scene.start("first", &["-o", "live", "-i", "600"]);
    scene.until("an hour is closed", || {
        !scene.space.tree("live").is_empty() && scene.has_committed()
    });
    scene.produce(100..150);
    drop(first);
    scene.produce(150..999);
    let second = scene.start("second", &["-o", "live", "-i", "2"]);
    scene.await_the_batchs_rows(|| scene.space.tree("live"));
    let summary = scene.stop("second", second);
    assert!(
        summary["probes"].as_u64() < Some(scene.probes.len() as u64),
        "{summary}"
    );
    assert_eq!(
        [&summary["late_probes"], &summary["late_observations"]],
        [0, 0]
    );
}

fn second_consumer() {
    let scene = Scene::new();
    scene.produce(0..100);
    let first = scene.start("first", &["-o", "live", "-i", "2"]);
    scene.until("the first has begun", || scene.has_committed());
    let second = scene.start("second", &["-o", "other", "-i", "2"]);
    scene.until("the second has tiles to write", || {
        !scene.space.tree("other").is_empty()
    });
    scene.produce(100..150);
    scene.until("both write the third hour", || {
        let has_it = |folder| {
            scene
                .space
                .exists(&format!("{folder}/1709546400_1709549999"))
        };
        has_it("live") && has_it("other")
    });
    drop(second);
    scene.produce(150..999);
    // Of a tile that both have written, the larger is the later.
    scene.await_the_batchs_rows(|| {
        let mut tiles = Vec::from_iter(
            ["live", "other"]
                .into_iter()
                .flat_map(|it| scene.space.tree(it)),
        );
        tiles.sort_by_key(|(_, bytes)| bytes.len());
        tiles.into_iter().collect()
    });
    scene.stop("first", first);
}

fn sink_down() {
    let (scene, server) = (Scene::new(), Server::start());
    server.handle("*", |_| Reply::status(503));
    scene.produce(0..999);
    let args = ["-o", &server.url(""), "-i", "2"];
    let first = scene.start("first", &args);
    scene.until("it complains", || {
        scene.space.read("first.log").contains("503")
    });
    drop(first);
    server.requests();
    let _second = scene.start("second", &args);
    scene.until("it complains again", || {
        scene.space.read("second.log").contains("503")
    });
    server.handle("*", |_| Reply::status(200));
    let mut tiles = BTreeMap::new();
    scene.await_the_batchs_rows(|| {
        let accepted = server.requests().into_iter().filter(|it| it.status == 200);
        tiles.extend(accepted.map(|it| (it.target[1..].to_owned(), it.body)));
        tiles.clone()
    });
}

fn duration() {
    let scene = Scene::new();
    scene.produce(0..999);
    // A slow machine needs several runs, each of which goes on from the last.
    let mut seconds = 3;
    scene.await_the_batchs_rows(|| {
        seconds *= 2;
        if seconds < 100 && rows(&scene.space.tree("live")) != rows(&scene.space.tree("data/tiles"))
        {
            let mut run = scene.start("run", &["-o", "live", "-d", &seconds.to_string()]);
            assert!(run.0.wait().unwrap().success(), "{}", scene.logs());
        }
        scene.space.tree("live")
    });
}

fn idle_partition() {
    let mut scene = Scene::new();
    // Only the first ten vehicles use more than one partition.
    scene.key = |probe| {
        if probe.vehicle.len() == 5 {
            &probe.vehicle
        } else {
            "rest"
        }
    };
    scene.produce(0..999);
    let first = scene.start("first", &["-o", "live", "-i", "2"]);
    scene.await_the_batchs_rows(|| scene.space.tree("live"));
    scene.stop("first", first);
    let before = scene.space.tree("live");
    let mut second = scene.start("second", &["-o", "live", "-i", "2", "-d", "12"]);
    assert!(second.0.wait().unwrap().success(), "{}", scene.logs());
    assert!(scene.space.tree("live") == before);
}
