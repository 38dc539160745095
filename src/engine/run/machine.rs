//! The cores and the memory that this process may use.

use std::fs;
use std::path::Path;

pub fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

/// The machine's memory, or the lowest limit of the control groups around this process.
pub fn memory() -> u64 {
    // SAFETY: `sysconf` takes no pointer and has no precondition.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    let physical =
        u64::try_from(pages).map_or(u64::MAX, |pages| pages * rustix::param::page_size() as u64);
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits =
        groups
            .lines()
            .filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
                [_, "", group] => Some((format!("/sys/fs/cgroup{group}"), "memory.max")),
                [_, "memory", group] => Some((
                    format!("/sys/fs/cgroup/memory{group}"),
                    "memory.limit_in_bytes",
                )),
                _ => None,
            });
    let lowest = |(group, file): (String, &str)| {
        let limit = |folder: &Path| {
            fs::read_to_string(folder.join(file))
                .ok()?
                .trim()
                .parse::<u64>()
                .ok()
        };
        Path::new(&group).ancestors().filter_map(limit).min()
    };
    limits.filter_map(lowest).fold(physical, u64::min)
}

/// The numbers of all processes, where the system lists them as Linux does.
pub fn processes() -> impl Iterator<Item = i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The living processes of these groups, each with the bytes that it holds now.
pub fn members(groups: &[i32]) -> impl Iterator<Item = (i32, u64)> {
    processes().filter_map(|process| {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        (fields.next()? != "Z" && groups.contains(&fields.nth(1)?.parse().ok()?)).then_some(())?;
        let pages: u64 = fields.nth(18)?.parse().ok()?;
        Some((process, pages * rustix::param::page_size() as u64))
    })
}
