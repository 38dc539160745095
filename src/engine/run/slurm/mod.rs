//! Runs attempts as Slurm jobs over a shared file system.
//!
//! A worker thread writes an attempt's order into the build's spool and goes on to other work. One
//! dispatcher submits and follows all jobs. When a job has ended, a worker collects its report, and
//! the attempt is concluded like a local one.

mod client;
mod dispatch;
mod ending;
mod job;
mod outage;
mod request;
mod secrets;
mod spool;
mod submit;
mod visibility;

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use self::client::{Client, Machines, Trouble};
pub(super) use self::dispatch::{Message, dispatch};
pub(super) use self::ending::Ending;
use self::job::JobOrder;
pub use self::job::{JOB_COMMAND, run_job};
use self::outage::Outage;
use self::request::Request;
use self::secrets::Pads;
pub use self::spool::recall_all;
use self::spool::{Part, Spool};
use self::visibility::Sighting;
use super::Context;
use super::attempt::Attempt;
use super::order::{Setback, Workspace};
use crate::engine::config::Project;
use crate::engine::error::{Attempted, Error, Result};
use crate::engine::store::{commit, layout};

/// A build's dealings with Slurm, of which there are none until a node has to run there.
#[derive(Default)]
pub(super) struct Cluster(OnceLock<Result<Session>>);

struct Session {
    spool: Spool,
    /// The spool's folder, relative to the root.
    folder: String,
    /// The mimport that jobs run.
    program: PathBuf,
    script: PathBuf,
    machines: Vec<Machines>,
    pads: Pads,
    count: AtomicU64,
    /// Whether a job that nobody follows may still be queued or running.
    has_strays: AtomicBool,
}

/// An attempt that is in the hands of the cluster.
pub(super) struct Job<'a> {
    pub attempt: Attempt<'a>,
    pub ticket: Ticket<'a>,
}

pub(super) struct Ticket<'a> {
    session: &'a Session,
    number: u64,
    request: Request,
    /// The variables that the job needs to read its secrets.
    pads: Vec<String>,
    not_before: Instant,
}

impl Cluster {
    /// Writes the order for a job.
    pub fn prepare<'a>(
        &'a self,
        attempt: &mut Attempt<'a>,
    ) -> std::result::Result<Ticket<'a>, Setback> {
        let (context, node) = (attempt.context, attempt.description.node);
        let project = context.lock.project;
        let session = match self.0.get_or_init(|| Session::open(context)) {
            _ if context.stop.load(Relaxed) => return Err(Setback::Interrupted),
            session => session
                .as_ref()
                .map_err(|error| Setback::Refused(error.clone()))?,
        };
        let request = Request::of(project, node, attempt.turn, &session.machines)
            .map_err(Setback::Refused)?;
        let number = session.count.fetch_add(1, Relaxed);
        let state = attempt.state();
        let files = Workspace {
            log: session.path(number, Part::Log),
            events: session.path(number, Part::Events),
            overflow: session.path(number, Part::Overflow),
            state: state.as_ref().map(|_| session.path(number, Part::State)),
        };
        let mut order = attempt.order(request.cores, files)?;
        let pads = session.pads.mask(&mut order)?;

        let description = &attempt.description;
        let files = description
            .files()
            .flat_map(|files| &files.files)
            .map(|(path, state)| (path.as_str(), state.fingerprint));
        // Each machine may have its own copy of the programs outside the project.
        let scripts = description
            .tools
            .iter()
            .filter(|tool| !tool.name.starts_with('/'));
        let inputs = files.chain(scripts.map(|tool| (tool.name.as_str(), tool.fingerprint)));
        let inputs = inputs.filter_map(|(path, fingerprint)| {
            Sighting::of(&project.disk, path, fingerprint).transpose()
        });
        let order = JobOrder {
            root: project.root().to_string_lossy().into_owned(),
            output: project.layout.output.clone(),
            inputs: inputs.collect::<Result<_>>()?,
            related: (node
                .rule
                .references()
                .filter_map(|reference| reference.rule()))
            .map(|rule| project.layout.folder(&project.rules[rule].name, None))
            .collect(),
            order,
        };
        session
            .spool
            .write(number, Part::Order, &order)
            .cannot("write", "the job's order")?;

        // The log can be read as it grows, yet the job cannot touch that of a later attempt.
        let (own_log, log) = (
            &order.order.site.files.log,
            project.layout.log(&attempt.dest),
        );
        project
            .disk
            .create_file(own_log)
            .cannot("create", own_log)?;
        project.disk.create_folder(layout::split(&log).0)?;
        let _ = fs::hard_link(project.disk.absolute(own_log), project.disk.absolute(&log));
        if let Some(home) = state
            .as_ref()
            .and_then(|state| state.strip_prefix(&project.layout.own("")))
        {
            session
                .spool
                .lend_state(number, home)
                .cannot("move", "the node's state")?;
        }
        Ok(Ticket {
            session,
            number,
            request,
            pads,
            not_before: Instant::now() + attempt.turn.past.pause(),
        })
    }

    /// Leaves nothing behind, once no node is running.
    pub fn close(&self, project: &Project) {
        let Some(Ok(session)) = self.0.get() else {
            return;
        };
        if session.has_strays.load(Relaxed) {
            session.spool.cancel_all();
            // A lost job may have made its staging folder again.
            let _ = commit::recover(project);
        }
        session.spool.delete();
    }
}

impl Session {
    fn open(context: &Context) -> Result<Self> {
        let Project {
            disk,
            layout,
            setup,
            ..
        } = context.lock.project;
        let machines = ask_for_machines(context)?;
        recall_all(&disk.absolute(&layout.own("")));
        let folder = layout.own(&format!("{}/{}", spool::FOLDER, context.lock.unique_name()));
        let spool = Spool::create(disk.absolute(&folder)).cannot("create", &folder)?;
        let (script, copy) = (spool.folder.join("job.sh"), spool.folder.join("mimport"));
        // With a copy, the machines need no mimport of their own, and an upgrade changes no queued job.
        fs::write(&script, job::script())
            .and_then(|()| fs::copy(&setup.program, &copy))
            .inspect_err(|_| spool.delete())
            .cannot("write into", &folder)?;
        let can_run = rustix::fs::access(&copy, rustix::fs::Access::EXEC_OK).is_ok();
        Ok(Self {
            spool,
            folder,
            program: if can_run { copy } else { setup.program.clone() },
            script,
            machines,
            pads: Pads::default(),
            count: AtomicU64::new(0),
            has_strays: AtomicBool::new(false),
        })
    }

    /// Relative to the root.
    fn path(&self, number: u64, part: Part) -> String {
        layout::join(&self.folder, &part.name(number))
    }
}

fn ask_for_machines(context: &Context) -> Result<Vec<Machines>> {
    let must_stop = || context.stop.load(Relaxed);
    let client = Client {
        name: "",
        must_stop: &must_stop,
    };
    let mut outage = Outage::of_controller(context);
    loop {
        match client.machines() {
            Ok(machines) => {
                outage.end();
                return Ok(machines);
            }
            Err(Trouble::Away(why) | Trouble::Full(why)) => outage.bear(&why)?,
            Err(Trouble::Refused(error)) => return Err(error),
            Err(Trouble::Stopped | Trouble::ArrayTooLarge) => {
                return Err(Error::failure("the build was stopped"));
            }
        }
        visibility::wait_until(Duration::from_secs(2), &must_stop, || false);
    }
}
