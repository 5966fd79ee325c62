//! The process table, from `/proc`.

use std::fs;

use crate::helper::tree::Entry;

/// Empty if `/proc` belongs to another process namespace, whose ids mean nothing here.
pub fn processes() -> Vec<Entry> {
    let own_id = std::process::id().to_string();
    if !fs::read_link("/proc/self").is_ok_and(|link| link.as_os_str() == own_id.as_str()) {
        return Vec::new();
    }
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?)).collect()
}

/// Also takes a thread's id.
pub fn process(pid: i32) -> Option<Entry> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name, in brackets, may hold any bytes. The state comes next, then the ids.
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let mut ids = after_name.split_whitespace().skip(1).map_while(|id| id.parse().ok());
    Some(Entry { pid, parent: ids.next()?, group: ids.next()?, session: ids.next()? })
}
