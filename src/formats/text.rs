//! Reads a whole text file that a user saved.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use bytesize::ByteSize;

/// A file's text. It is UTF-8, unless a byte order mark says UTF-16.
pub struct Text {
    /// Bytes that do not decode are U+FFFD here.
    pub text: String,
    /// The first line that has such bytes.
    pub garbled_line: Option<usize>,
}

/// A file of more than `max_bytes` is an error of the kind `FileTooLarge`.
pub fn read(path: &Path, max_bytes: u64) -> io::Result<Text> {
    let too_large = || {
        let message = format!("it is larger than {:.0}", ByteSize(max_bytes).display());
        io::Error::new(ErrorKind::FileTooLarge, message)
    };
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe or a device has no size to ask for.
    if file.metadata()?.len() > max_bytes
        || file.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes
    {
        return Err(too_large());
    }
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
    let first_garbled = || {
        let mut lines = text.lines();
        lines.position(|line| line.contains(char::REPLACEMENT_CHARACTER))
    };
    Ok(Text {
        garbled_line: is_garbled.then(|| first_garbled().unwrap_or(0) + 1),
        text: text.into_owned(),
    })
}
