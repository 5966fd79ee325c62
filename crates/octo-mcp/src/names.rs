//! Names that every provider takes: up to 64 of `[A-Za-z0-9_-]`.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

pub const PREFIX: &str = "mcp__";
const LONGEST: usize = 64;
const LONGEST_SERVER: usize = 32;

/// `mcp__SERVER`. The server's part holds no `__`, so a rule about one server covers no other.
pub fn server_prefix(server: &str) -> String {
    let plain = plain(server);
    let words: Vec<_> = plain.split('_').filter(|word| !word.is_empty()).collect();
    let label = words.join("_");
    match label.len() {
        1..=LONGEST_SERVER => format!("{PREFIX}{label}"),
        _ => format!("{PREFIX}{}", marked(&label, server, LONGEST_SERVER).replace("__", "_")),
    }
}

/// A distinct name for each, in order. One that is portable as it stands is kept.
pub fn portable(prefix: &str, originals: &[&str]) -> Vec<String> {
    let room = LONGEST - prefix.len();
    let fits = |name: &str| (1..=room).contains(&name.len());
    let is_kept = |name: &str| fits(name) && plain(name) == name;
    let mut taken: HashSet<_> =
        originals.iter().filter(|name| is_kept(name)).map(|name| name.to_string()).collect();
    let name = |&original: &&str| match plain(original) {
        name if is_kept(original) || (fits(&name) && taken.insert(name.clone())) => {
            format!("{prefix}{name}")
        }
        name => format!("{prefix}{}", marked(&name, original, room)),
    };
    originals.iter().map(name).collect()
}

fn plain(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// Cut to `room`, with a mark that depends on the original alone, and so is the same in each run.
fn marked(name: &str, original: &str, room: usize) -> String {
    let (start, mark) = (room - 9, xxh3_64(original.as_bytes()) as u32);
    let start = &name[..name.len().min(start)];
    format!("{start}{}{mark:08x}", if start.is_empty() { "" } else { "_" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_names_become_distinct_and_portable() {
        let long = "x".repeat(200);
        let originals = ["a.b", "a/b", "a_b", "", "天気", "時間", &long, &long[1..]];
        for server in ["s", "a__b_", "", "天気", &long] {
            let prefix = server_prefix(server);
            assert!(!prefix[PREFIX.len()..].contains("__") && !prefix.ends_with('_'), "{prefix}");
            let names = portable(&format!("{prefix}__"), &originals);
            assert!(names.iter().all(|name| name.len() <= 64 && plain(name) == *name));
            assert_eq!(HashSet::<_>::from_iter(&names).len(), names.len());
            assert_eq!(names[2], format!("{prefix}__a_b"));
        }
    }
}
