use std::fmt;

use serde::{Deserialize, Serialize};

/// How much confinement is in force. Ordered: `None < Reduced < Full`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Only unconfined commands can run.
    None,
    /// Landlock and seccomp, without namespaces.
    Reduced,
    Full,
}

impl Level {
    /// For the user: what this level lacks, and the way forward. Nothing for `Full`.
    pub fn shortfall(self) -> Option<&'static str> {
        match self {
            Self::Full => None,
            Self::Reduced => Some(
                "The sandbox is reduced: without user namespaces it can't protect or hide single \
                 folders in the project, such as .git, and has no loopback. To get them, add an \
                 AppArmor profile with `userns,` for this program on Ubuntu, or start Docker with \
                 `--security-opt` seccomp=unconfined, apparmor=unconfined and \
                 systempaths=unconfined.",
            ),
            Self::None if cfg!(target_os = "macos") => Some(
                "There is no sandbox, so commands can't be confined. It needs \
                 /usr/bin/sandbox-exec.",
            ),
            Self::None => Some(
                "There is no sandbox, so commands can't be confined. It needs seccomp, and either \
                 unprivileged user namespaces (Linux 5.12 or later) or Landlock (6.2 or later).",
            ),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Reduced => "reduced",
            Self::Full => "full",
        })
    }
}
