//! The files that `@` completes.

use std::path::Path;

const MOST_FILES: usize = 100_000;
const MOST_MATCHES: usize = 50;

/// Each relative path, after its lower-case form. Folders end in `/`.
#[derive(Default)]
pub struct Paths(Vec<(String, String)>);

impl Paths {
    /// Leaves out what ignore files name.
    pub fn under(folder: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.hidden(false).filter_entry(|entry| entry.file_name() != ".git");
        let named = |entry: ignore::DirEntry| {
            let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
            let path = format!("{}{slash}", entry.path().strip_prefix(folder).ok()?.to_str()?);
            Some((path.to_lowercase(), path))
        };
        Self(walk.build().flatten().skip(1).filter_map(named).take(MOST_FILES).collect())
    }

    /// Best first: by the start of the name, anywhere in the path, then letter by letter.
    pub fn matching(&self, query: &str) -> Vec<&str> {
        let query = query.to_lowercase();
        let rank = |path: &str| {
            let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
            let mut letters = path.chars();
            let scattered = query.chars().all(|wanted| letters.any(|letter| letter == wanted));
            (scattered && !(path == query && path.ends_with('/')))
                .then(|| (!name.starts_with(&query), !path.contains(&query), path.starts_with('.')))
        };
        let ranked =
            self.0.iter().filter_map(|(lower, path)| Some((rank(lower)?, path.len(), path)));
        let mut ranked: Vec<_> = ranked.collect();
        if ranked.len() > MOST_MATCHES {
            ranked.select_nth_unstable(MOST_MATCHES);
            ranked.truncate(MOST_MATCHES);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., path)| path.as_str()).collect()
    }
}
