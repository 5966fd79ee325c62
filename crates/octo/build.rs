//! Lays a release binary out so that a run touches few of its pages.
//!
//! The kernel maps a program in large pieces, so functions in use that are strewn over the binary
//! bring nearly all of it into memory. `hot-code.ld` keeps them together.

use std::env;
use std::process::Command;

/// The first glibc whose loader reads packed relocations.
const PACKING_GLIBC: (u32, u32) = (2, 36);

fn main() {
    println!("cargo::rerun-if-changed=hot-code.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    let native = ["HOST", "TARGET"].map(variable) == ["x86_64-unknown-linux-gnu"; 2];
    // Some linkers, such as mold, read no linker scripts.
    let usual_linker = variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("PROFILE") != "release" || !native || !usual_linker {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", variable("CARGO_MANIFEST_DIR"));
    if glibc_version().is_some_and(|version| version >= PACKING_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&answer).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
