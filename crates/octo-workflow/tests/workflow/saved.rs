//! Finding workflows on disk.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use octo_workflow::{Saved, check, find, named, saved};

use crate::fake::assert_has;

struct Disk(tempfile::TempDir);

impl Disk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(path), bytes).unwrap();
    }

    fn saved(&self) -> (Vec<Saved>, Vec<String>) {
        saved(&self.path("project"), &self.path("home"))
    }

    fn find(&self, name: &str) -> Result<Saved, String> {
        find(name, &self.path("project/sub"), &self.path("project"), &self.path("home"))
    }
}

#[test]
fn the_built_ins_compile_and_tell_their_args() {
    let (all, problems) = Disk::new().saved();
    assert_eq!(problems, [""; 0]);
    assert!(all.iter().map(|saved| &saved.name).eq(["map", "migrate", "review"]));
    for workflow in all {
        assert_eq!((check(&workflow.script), workflow.source), (Ok(()), None));
        assert!(workflow.description.contains("Args: {") && workflow.description.ends_with('}'));
    }
}

#[test]
fn the_project_comes_before_the_user_and_the_built_ins() {
    let disk = Disk::new();
    for file in ["home/workflows/map", "home/workflows/a", "project/.octo/workflows/a"] {
        disk.write(&format!("{file}.js"), file);
    }
    disk.write("project/.octo/workflows/workflow.d.ts", "");
    assert_eq!(disk.find("a").unwrap().script, "project/.octo/workflows/a");
    assert_eq!(disk.find("map").unwrap().source, Some(disk.path("home/workflows/map.js")));
    assert_has(disk.find("b").unwrap_err(), "Available: a, map, migrate, review");
}

#[test]
fn a_path_is_taken_from_the_user_but_not_as_a_name() {
    let disk = Disk::new();
    for file in ["project/sub/a.js", "project/sub/plain", "project/sub/map", "other.js"] {
        disk.write(file, file);
    }
    assert_eq!(disk.find("a.js").unwrap().name, "a");
    assert_eq!(disk.find("plain").unwrap().script, "project/sub/plain");
    assert_eq!(disk.find("map").unwrap().source, None);
    assert_eq!(disk.find("../../other.js").unwrap().script, "other.js");
    assert_has(disk.find("b.js").unwrap_err(), "b.js: it does not exist");
    let by_name = named("../../other", &disk.path("project"), &disk.path("home"));
    assert_has(by_name.unwrap_err(), "no workflow named");
}

#[test]
fn descriptions_come_from_files_as_people_save_them() {
    let disk = Disk::new();
    for text in [
        "// Does a\n// job.\nreturn 1 // more",
        "\u{feff}// Does a job.\r\n//\r\n// More.\r\nreturn 1\r\n",
        "#!/usr/bin/env octo\n// @ts-check\n\n/**\n * Does a job.\n * @type {1}\n */ return 1",
        "/// <reference path=\"workflow.d.ts\" />\n/* Does a\x1b job. */ return 1",
    ] {
        disk.write("home/workflows/a.JS", text);
        let found = disk.find("a").unwrap();
        assert_eq!((found.description.as_str(), check(&found.script)), ("Does a job.", Ok(())));
    }
}

#[test]
fn an_unusable_file_is_reported_and_nothing_runs_in_its_place() {
    let disk = Disk::new();
    let place = |name: &str| disk.path(&format!("project/.octo/workflows/{name}.js"));
    disk.write("outside.js", "return 1");
    symlink(disk.path("outside.js"), place("review")).unwrap();
    symlink(disk.path("outside.js"), disk.path("home/workflows/linked.js")).unwrap();
    fs::write(place("big"), vec![b' '; 2 << 20]).unwrap();
    fs::write(place("binary"), b"\0\xff").unwrap();
    assert!(std::process::Command::new("mkfifo").arg(place("pipe")).status().unwrap().success());
    let (all, problems) = disk.saved();
    assert!(all.iter().map(|saved| &saved.name).eq(["linked", "map", "migrate"]));
    assert_eq!(problems.len(), 4);
    for (name, says) in [
        ("review", "outside the project"),
        (place("review").to_str().unwrap(), "outside the project"),
        ("big", "over the limit"),
        ("binary", "UTF-8"),
        ("pipe", "not a regular file"),
    ] {
        assert_has(disk.find(name).unwrap_err(), says);
    }
}
