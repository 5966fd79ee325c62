use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use octo_snapshot::{Snapshots, Worktree};
use tempfile::TempDir;

pub struct Project {
    pub scratch: TempDir,
    pub root: PathBuf,
    pub data: PathBuf,
    pub snapshots: Snapshots,
}

/// Every kind of file that must come back as it was.
pub const VARIED: &str = r#"
    printf '* text=auto eol=crlf\n*.id ident\n*.up filter=up\n*.u16 working-tree-encoding=UTF-16\n' > .gitattributes
    printf 'a\r\nb\nc\r\n' > mixed.txt; echo '$Id: kept $' > x.id; echo lower > x.up; echo odd > x.u16
    printf '\0\1\377' > binary; : > empty; echo run > run.sh; chmod 755 run.sh
    mkdir -m 700 private; echo key > private/key; chmod 600 private/key
    ln -s mixed.txt link; ln -s nowhere dangling; ln -s private folder-link
    for name in 'a b' '-rf' ':(top)x' '*' '"q"' 'back\slash' 'é' "$(printf 'new\nline')" "$(printf 'tab\t\033x')"; do
        echo odd > "./$name"
    done
    [ "$(uname)" != Linux ] || echo latin > "$(printf 'caf\351')"
"#;

pub fn sh(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "t")
            .env(format!("GIT_{role}_EMAIL"), "t@example.com");
    }
    let output = shell.current_dir(folder).args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Mode and content of everything under `root` but its `.git`.
pub fn state(root: &Path) -> State {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = if path == root.join(".git") {
                continue;
            } else if metadata.is_symlink() {
                path.read_link().unwrap().into_os_string().into_vec()
            } else if metadata.is_dir() {
                folders.push(path.clone());
                Vec::new()
            } else {
                fs::read(&path).unwrap()
            };
            found.insert(path.strip_prefix(root).unwrap().to_owned(), (metadata.mode(), content));
        }
    }
    found
}

pub fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

impl Project {
    pub fn new(script: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [root, data] =
            ["project", "data"].map(|n| scratch.path().canonicalize().unwrap().join(n));
        fs::create_dir(&root).unwrap();
        sh(&root, script);
        Self { snapshots: Snapshots::new(&root, &data), scratch, root, data }
    }

    pub fn committed(script: &str) -> Self {
        Self::new(&format!("git init -qb main\n{script}\ngit add -A; git commit -qm first"))
    }

    pub fn restarted(&self) -> Snapshots {
        Snapshots::new(&self.root, &self.data)
    }

    pub fn sh(&self, script: &str) -> String {
        sh(&self.root, script)
    }

    pub fn state(&self) -> State {
        state(&self.root)
    }

    pub fn turn(&self, id: &str, script: &str) {
        self.snapshots.begin_turn(id, id).unwrap();
        self.sh(script);
        self.snapshots.end_turn(id).unwrap();
    }

    /// Runs a turn, and checks that undo and redo each give back exactly what was there.
    pub fn assert_round_trip(&self, script: &str) {
        let before = self.state();
        self.turn(script, script);
        let after = self.state();
        assert_ne!(before, after);
        assert_eq!(self.restarted().undo().unwrap().left_alone, paths(&[]));
        assert_eq!(self.state(), before);
        assert_eq!(self.restarted().redo().unwrap().left_alone, paths(&[]));
        assert_eq!(self.state(), after);
    }

    pub fn child(&self, name: &str, script: &str) -> Worktree {
        let base = self.snapshots.snapshot().unwrap();
        let worktree = self.snapshots.create_worktree(name, &base).unwrap();
        sh(worktree.path(), script);
        worktree
    }
}

type State = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn differing(one: &State, other: &State) -> Vec<PathBuf> {
    one.keys()
        .chain(other.keys())
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}
