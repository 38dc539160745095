//! Ready files, `[label.]READY.name.count`, and the events that they add up to.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct ReadyFile {
    pub file: String,
    pub label: Option<String>,
    event: String,
    /// None if it is too large to be meant.
    count: Option<usize>,
}

/// The ready files with one name, once there are enough of them or they cannot be right.
#[derive(Debug)]
pub struct Event {
    pub name: String,
    pub files: Vec<ReadyFile>,
    pub fault: Option<String>,
}

impl ReadyFile {
    pub fn parse(file: &str) -> Option<Self> {
        let (rest, count) = file
            .rsplit_once('.')
            .filter(|_| !file.contains(char::is_whitespace))?;
        (!count.is_empty() && count.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;
        let labelled = rest
            .rmatch_indices(".READY.")
            .map(|(at, mark)| (Some(&rest[..at]), &rest[at + mark.len()..]));
        let mut readings = labelled.chain(rest.strip_prefix("READY.").map(|event| (None, event)));
        let (label, event) =
            readings.find(|(label, event)| *label != Some("") && !event.is_empty())?;
        // A hidden name with a label is a copying tool's temporary file; only dots are a mistake.
        if label.is_some_and(|label| label.starts_with('.') && label.contains(|c| c != '.')) {
            return None;
        }
        Some(Self {
            file: file.into(),
            label: label.map(Into::into),
            event: event.into(),
            count: count.parse::<u32>().ok().map(|count| count as usize),
        })
    }
}

/// The events among the names in an inbox that are to be dealt with now.
pub fn due(names: &[String]) -> Vec<Event> {
    let mut events: BTreeMap<String, Vec<ReadyFile>> = BTreeMap::new();
    for file in names.iter().filter_map(|name| ReadyFile::parse(name)) {
        events.entry(file.event.clone()).or_default().push(file);
    }
    let events = events.into_iter().map(|(name, files)| Event {
        fault: fault(&files),
        name,
        files,
    });
    events
        .filter(|event| event.fault.is_some() || event.files[0].count == Some(event.files.len()))
        .collect()
}

fn fault(files: &[ReadyFile]) -> Option<String> {
    let ReadyFile {
        file: first, count, ..
    } = files.first()?;
    if let Some(other) = files.iter().find(|other| other.count != *count) {
        return Some(format!(
            "{first} and {} disagree on the number of parts",
            other.file
        ));
    }
    let Some(count) = count.filter(|&count| count > 0) else {
        return Some(format!(
            "the count in {first} is not a possible number of parts"
        ));
    };
    if files.len() > count {
        return Some(format!(
            "there are {} ready files, but {first} announces {count}",
            files.len()
        ));
    }
    files.iter().find_map(|ready| match &ready.label {
        None if count > 1 => Some(format!(
            "{} has no label, which each of several parts needs",
            ready.file
        )),
        Some(label) if label.starts_with('.') => Some(format!(
            "the label of {} names no folder in the inbox",
            ready.file
        )),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_label_event_and_count() {
        let parts = |file| {
            ReadyFile::parse(file).map(|ready| {
                (
                    ready.label.unwrap_or_default(),
                    ready.event,
                    ready.count.unwrap(),
                )
            })
        };
        assert_eq!(
            parts("READY.v2.5.01"),
            Some((String::new(), "v2.5".into(), 1))
        );
        assert_eq!(
            parts("x.y.READY.night.3"),
            Some(("x.y".into(), "night".into(), 3))
        );
        assert_eq!(
            parts("x.READY.y.READY.z.1"),
            Some(("x.READY.y".into(), "z".into(), 1))
        );
        for other in [
            "READY.a",
            "READY..1",
            "ready.a.1",
            ".READY.a.1",
            ".x.READY.a.1",
            "READY.a.1.part",
            "x y.READY.a.1",
        ] {
            assert_eq!(parts(other), None, "{other}");
        }
    }
}
