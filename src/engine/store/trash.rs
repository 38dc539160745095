//! Deletes replaced outputs in the background. Freeing blocks can wait on the disk for longer than
//! a short node runs.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};

use super::disk::Disk;
use crate::formats::sync::Locked;

const THREADS: usize = 2;

pub struct Trash(Sender<String>);

impl Trash {
    /// Runs `work`, and returns once all that it threw away is deleted.
    pub fn during<T>(disk: &Disk, work: impl FnOnce(Self) -> T) -> T {
        let (sender, receiver) = mpsc::channel::<String>();
        let receiver = Mutex::new(receiver);
        let next = || receiver.locked().recv().ok();
        // What cannot be deleted wastes space, but no build reads it.
        let empty = || std::iter::from_fn(next).for_each(|path| _ = disk.remove(&path));
        std::thread::scope(|scope| {
            (0..THREADS).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, empty));
            let result = work(Self(sender));
            empty();
            result
        })
    }

    pub fn throw(&self, path: String) {
        let _ = self.0.send(path);
    }
}
