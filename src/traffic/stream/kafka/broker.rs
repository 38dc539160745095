//! The connection to Kafka: one consumer for both topics, and a producer for the second.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use super::Options;
use super::wire::{Payload, Wire};
use crate::formats::sync::Locked;
use crate::traffic::stream::{Reminder, Stream};

const TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(100);

/// Users may set these otherwise.
const CONSUMER_DEFAULTS: [(&str, &str); 4] = [
    ("session.timeout.ms", "10000"),
    ("fetch.queue.backoff.ms", "10"),
    ("queued.max.messages.kbytes", "16384"),
    ("fetch.wait.max.ms", "100"),
];
/// That nothing is lost rests on these. A rebalance must take all partitions away, so that all marks are sent again.
const FIXED: [(&str, &str); 6] = [
    ("enable.auto.commit", "false"),
    ("auto.offset.reset", "earliest"),
    ("partition.assignment.strategy", "range"),
    ("group.protocol", "classic"),
    ("request.required.acks", "all"),
    ("message.timeout.ms", "0"),
];

/// What the library's callbacks have heard.
#[derive(Default)]
struct Callbacks {
    has_rebalanced: AtomicBool,
    assigned: Mutex<Option<Instant>>,
    trouble: Mutex<Option<String>>,
    lost: Mutex<Option<KafkaError>>,
}

impl ClientContext for Callbacks {
    fn error(&self, _: KafkaError, reason: &str) {
        *self.trouble.locked() = Some(reason.to_owned());
    }
}

impl ConsumerContext for Callbacks {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, rebalance: &Rebalance) {
        *self.assigned.locked() = matches!(rebalance, Rebalance::Assign(_)).then(Instant::now);
        self.has_rebalanced.store(true, Ordering::Relaxed);
    }
}

impl ProducerContext for Callbacks {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Err((error, _)) = result {
            *self.lost.locked() = Some(error.clone());
        }
    }
}

pub struct Broker<'a> {
    pub stream: &'a Stream<'a>,
    pub options: &'a Options,
    pub wire: Wire,
    consumer: BaseConsumer<Callbacks>,
    producer: BaseProducer<Callbacks>,
    reminder: RefCell<Reminder>,
}

impl<'a> Broker<'a> {
    pub fn connect(stream: &'a Stream<'a>, options: &'a Options) -> Result<Self> {
        let mut config = ClientConfig::new();
        let own = options
            .properties
            .iter()
            .map(|(name, value)| (&**name, &**value));
        for (name, value) in CONSUMER_DEFAULTS
            .into_iter()
            .chain(own.clone())
            .chain(FIXED)
        {
            config.set(name, value);
        }
        for (name, _) in own {
            ensure!(
                FIXED.iter().all(|it| it.0 != name),
                "the Kafka property {name} cannot be changed"
            );
        }
        config
            .set("bootstrap.servers", &options.bootstrap)
            .set("group.id", &options.group);
        // The library's message would repeat the value, which may be a password.
        let refused = |error| match error {
            KafkaError::ClientConfig(_, _, name, _) => {
                anyhow!("the Kafka property {name} is unknown, or cannot have this value")
            }
            error => anyhow!("{error}"),
        };
        let broker = Self {
            stream,
            options,
            wire: Wire::of_group(&options.group),
            consumer: config
                .create_with_context(Callbacks::default())
                .map_err(refused)?,
            producer: config
                .create_with_context(Callbacks::default())
                .map_err(refused)?,
            reminder: RefCell::default(),
        };
        for topic in options.topics() {
            let found = broker.partitions_now(topic);
            let found = found
                .with_context(|| format!("no Kafka broker answers at {}", options.bootstrap))?;
            ensure!(
                found > 0,
                "the topic `{topic}` does not exist, or may not be read; create it first"
            );
        }
        broker.consumer.subscribe(&options.topics())?;
        Ok(broker)
    }

    fn partitions_now(&self, topic: &str) -> KafkaResult<i32> {
        let metadata = self
            .producer
            .client()
            .fetch_metadata(Some(topic), TIMEOUT)?;
        Ok(metadata
            .topics()
            .iter()
            .map(|it| it.partitions().len() as i32)
            .sum())
    }

    pub fn partitions(&self, topic: &str) -> Result<i32> {
        let none = KafkaError::MetadataFetch(RDKafkaErrorCode::UnknownTopicOrPartition);
        self.persist(|| {
            Some(self.partitions_now(topic)?)
                .filter(|it| *it > 0)
                .ok_or(none.clone())
        })
    }

    fn complain(&self, trouble: impl std::fmt::Display) {
        let line = format!("Kafka: {trouble}; trying again");
        self.reminder.borrow_mut().warn(self.stream, vec![line]);
    }

    /// Tries until it works or the stream is to end.
    fn persist<T>(&self, mut attempt: impl FnMut() -> KafkaResult<T>) -> Result<T> {
        loop {
            match attempt() {
                Ok(result) => return Ok(result),
                Err(error) if self.stream.is_stopped() || self.stream.is_over() => {
                    bail!("Kafka: {error}; the next run goes on from the last commit")
                }
                Err(error) => self.complain(error),
            }
            std::thread::sleep(PAUSE);
        }
    }

    pub fn poll(&self) -> Result<Option<BorrowedMessage<'_>>> {
        match self.consumer.poll(PAUSE).transpose() {
            Err(error @ KafkaError::MessageConsumptionFatal(_)) => bail!("Kafka: {error}"),
            Err(error) => {
                let reason = self.consumer.context().trouble.locked().take();
                self.complain(reason.unwrap_or_else(|| error.to_string()));
                Ok(None)
            }
            message => Ok(message?),
        }
    }

    /// The partitions that this consumer has now, if the last poll changed them.
    pub fn new_assignment(&self) -> Result<Option<Vec<(String, i32)>>> {
        if !self
            .consumer
            .context()
            .has_rebalanced
            .swap(false, Ordering::Relaxed)
        {
            return Ok(None);
        }
        let list = self.persist(|| self.consumer.assignment())?;
        Ok(Some(
            list.elements()
                .iter()
                .map(|it| (it.topic().to_owned(), it.partition()))
                .collect(),
        ))
    }

    /// How long this consumer has had its partitions; zero during a rebalance.
    pub fn assigned_for(&self) -> Duration {
        self.consumer
            .context()
            .assigned
            .locked()
            .map_or(Duration::ZERO, |it| it.elapsed())
    }

    /// Has the group deal out all partitions again.
    pub fn rejoin(&self) -> Result<()> {
        self.consumer.context().assigned.locked().take();
        self.consumer.unsubscribe();
        Ok(self.consumer.subscribe(&self.options.topics())?)
    }

    /// From where the group stands in a partition to its end: all that an earlier consumer can have read.
    pub fn backlog(&self, topic: &str, partition: i32) -> Result<Range<i64>> {
        self.persist(|| {
            let mut list = TopicPartitionList::new();
            list.add_partition(topic, partition);
            let list = self.consumer.committed_offsets(list, TIMEOUT)?;
            let (mut start, end) = self.offsets(topic, partition)?;
            for element in list.elements() {
                element.error()?;
                start = start.max(element.offset().to_raw().unwrap_or(0));
            }
            Ok(start..end)
        })
    }

    /// Gives whether it worked. If not, more is read again after a restart.
    pub fn commit(&self, topic: &str, partition: i32, offset: i64) -> bool {
        let mut list = TopicPartitionList::new();
        let result = list.add_partition_offset(topic, partition, Offset::Offset(offset));
        match result.and_then(|()| self.consumer.commit(&list, CommitMode::Sync)) {
            Ok(()) => return true,
            Err(KafkaError::ConsumerCommit(RDKafkaErrorCode::RebalanceInProgress)) => {}
            Err(error) => self.complain(error),
        }
        false
    }

    fn offsets(&self, topic: &str, partition: i32) -> KafkaResult<(i64, i64)> {
        // The consumer's connections are busy waiting for messages.
        self.producer
            .client()
            .fetch_watermarks(topic, partition, TIMEOUT)
    }

    /// Whether the broker confirms that the partition has no message at or after `offset`.
    pub fn ends_at(&self, topic: &str, partition: i32, offset: i64) -> bool {
        self.offsets(topic, partition)
            .is_ok_and(|(_, high)| high <= offset)
    }

    /// The offset after all that has been polled, which passes over the markers of transactions too.
    pub fn position(&self, topic: &str, partition: i32) -> i64 {
        let list = self.consumer.position().unwrap_or_default();
        let offset = list
            .find_partition(topic, partition)
            .and_then(|it| it.offset().to_raw());
        offset.unwrap_or(0)
    }

    /// Queues a message for the second topic: for the partition given, or else that of its key.
    pub fn send(&self, key: &str, partition: Option<i32>, payload: &Payload) -> Result<()> {
        let payload = self.wire.write(payload);
        self.persist(|| {
            self.producer.poll(Duration::ZERO);
            let mut record = BaseRecord::to(&self.options.observations_topic)
                .key(key)
                .payload(&payload);
            record.partition = partition;
            self.producer.send(record).map_err(|(error, _)| error)
        })
    }

    /// Waits until the broker has all that was sent.
    pub fn flush(&self) -> Result<()> {
        self.persist(|| {
            // One long call would look only every 100 ms.
            let start = Instant::now();
            loop {
                let result = self.producer.flush(Duration::from_millis(2));
                if result.is_ok() || start.elapsed() > TIMEOUT {
                    return result;
                }
            }
        })?;
        match self.producer.context().lost.locked().take() {
            Some(error) => bail!(
                "cannot write to the topic `{}`: {error}",
                self.options.observations_topic
            ),
            None => Ok(()),
        }
    }
}
