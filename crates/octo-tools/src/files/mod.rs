//! `read_file`, `write_file` and `edit_file`.

mod change;
mod edit;
mod image;
mod near_miss;
mod read;
mod save;
mod text;
mod write;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use octo_protocol::FileVersion;
use rustix::fs::OFlags;

pub use edit::EditFile;
pub use image::show as show_image;
pub use read::ReadFile;
pub use write::WriteFile;

use crate::paths;

/// Larger files are read as a stream, and are not changed.
const WHOLE_BYTES: u64 = 16_000_000;

/// Opens a regular file, and gives its size. Merely opening a device can have effects.
pub fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    if !metadata.is_file() {
        return Err(io::Error::other("it is a FIFO, socket or device, not a regular file"));
    }
    Ok((paths::open(path, OFlags::RDONLY)?, metadata.len()))
}

fn read_whole(file: File, size: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("it is over 16 MB; use a command instead");
    if size > WHOLE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    // A file may grow, and those under /proc give no size.
    let read = file.take(WHOLE_BYTES + 1).read_to_end(&mut bytes)?;
    if read as u64 > WHOLE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

fn version(path: &Path, content: &[u8]) -> FileVersion {
    let stamp = format!("{:032x}", xxhash_rust::xxh3::xxh3_128(content));
    FileVersion { path: path.to_string_lossy().into_owned(), stamp }
}

fn numbered(number: usize, line: &str) -> String {
    format!("{number}\t{line}\n")
}
