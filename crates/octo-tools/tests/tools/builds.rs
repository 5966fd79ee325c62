//! Real test runners in the default sandbox. One that is not installed is passed over.

use std::path::Path;

use octo_sandbox::{Level, Sandbox};

use crate::rig::*;

fn rig_with(program: &str) -> Option<Rig> {
    let rig = Rig::with(|settings| {
        // The toolchain and the fetched crates are in the real home folder, which is not writable.
        for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
            let usual = || Path::new(&std::env::var_os("HOME").unwrap()).join(folder).into();
            settings.env.push((name.into(), std::env::var_os(name).unwrap_or_else(usual)));
        }
    });
    let installed =
        rig.command("sh").args(["-c", &format!("command -v {program}")]).output().unwrap();
    let usable = installed.status.success() && Sandbox::new().level() == Level::Full;
    if !usable {
        eprintln!("passed over: it needs {program} and a full sandbox");
    }
    usable.then_some(rig)
}

#[tokio::test]
async fn cargo_test_with_a_registry_dependency() {
    let Some(rig) = rig_with("cargo") else { return };
    // This crate depends on fastrand, so it has been fetched.
    rig.write(
        "Cargo.toml",
        "[package]\nname = 'p'\nedition = '2021'\n[dependencies]\nfastrand = '2'",
    );
    rig.write("src/lib.rs", "#[test] fn t() { assert_eq!(fastrand::u8(..1), 0) }");
    holds(&rig.child(1, "").shell("cargo test").await.text(), "1 passed");
    holds(&rig.child(2, "read_only: true").shell("cargo test --lib").await.text(), "1 passed");
}

#[tokio::test]
async fn npm_test_with_a_writable_cache() {
    let Some(rig) = rig_with("npm") else { return };
    rig.write(rig.home.join(".npmrc"), "fund=false\n");
    rig.write("package.json", r#"{"name": "p", "scripts": {"test": "node --test"}}"#);
    rig.write(
        "a.test.js",
        "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2));",
    );
    holds(&rig.child(1, "").shell("npm cache verify && npm test").await.text(), "pass 1");
    let caches = rig.home.join(".octo/cache").read_dir().unwrap();
    assert!(caches.flatten().any(|project| project.path().join("npm").is_dir()));
}

#[tokio::test]
async fn pytest_with_temp_files_and_a_unix_socket() {
    let Some(rig) = rig_with("pytest") else { return };
    let test = "import socket\ndef test_a(tmp_path):\n    socket.socket(socket.AF_UNIX).bind(str(tmp_path / 's'))\n";
    rig.write("test_a.py", test);
    holds(&rig.child(1, "").shell("pytest").await.text(), "1 passed");
    holds(&rig.child(2, "read_only: true").shell("pytest").await.text(), "1 passed");
}

#[tokio::test]
async fn java_with_a_temp_file() {
    let Some(rig) = rig_with("javac") else { return };
    let main = r#"java.io.File.createTempFile("abc", null); System.out.println("made");"#;
    let class =
        format!("class T {{ public static void main(String[] a) throws Exception {{ {main} }} }}");
    rig.write("T.java", class);
    holds(&rig.child(1, "").shell("java T.java").await.text(), "made");
}
