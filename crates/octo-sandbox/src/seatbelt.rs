//! The Seatbelt profile for macOS, as a pure function of the layout.

use std::ffi::OsString;
use std::path::Path;

use crate::layout::{Access, Layout};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow file-read*)
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow user-preference-read)
(allow ipc-posix-sem)
(allow ipc-posix-shm (ipc-posix-name-prefix "/psm_"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-write* file-ioctl (literal "/dev/ptmx"))
(deny file-read-data (regex #"^/dev/ttys[0-9]+$"))
(allow file-read-data file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
"#;

/// Internet sockets, name look-up and certificate checks, but no other Unix socket.
const HOST_NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent"))
"#;

/// The words to put before the shell. Paths go in as parameters, so none can be read as a rule.
/// The last rule that matches decides, which is the order of the layers.
pub fn command_line(layout: &Layout, host_network: bool) -> Vec<OsString> {
    let mut profile = format!("{BASE}{}", if host_network { HOST_NETWORK } else { "" });
    let mut words = vec![OsString::from(PROGRAM)];
    let mut add = |rule: &str, filter: &str, path: &Path| {
        let name = format!("P{}", words.len() / 2);
        profile += &format!("({rule} ({filter} (param \"{name}\")))\n");
        let mut definition = OsString::from(name + "=");
        definition.push(path);
        words.extend(["-D".into(), definition]);
    };
    // Hiding leaves metadata readable, or nothing inside a hidden folder could be reached.
    for layer in &layout.layers {
        let rule = match layer.access {
            Access::Writable => "allow file-read-data file-write* network-bind network-outbound",
            Access::Protected => "deny file-write* network-bind network-outbound",
            Access::Hidden => "deny file-read-data file-write* network-bind network-outbound",
            Access::Revealed => "allow file-read-data",
        };
        add(rule, "subpath", &layer.path);
    }
    // Rules go by path, so moving a folder would carry its contents out from under them.
    let writable = layout.layers.iter().filter(|layer| layer.access == Access::Writable);
    for path in layout.pinned.iter().chain(writable.map(|layer| &layer.path)) {
        add("deny file-write-unlink", "literal", path);
    }
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Layer;

    fn profile_and_paths(layers: &[(&str, Access)], host_network: bool) -> (String, Vec<String>) {
        let layers = layers.iter().map(|&(path, access)| Layer { path: path.into(), access });
        let layout = Layout { layers: layers.collect(), pinned: ["/p/link".into()].into() };
        let words = command_line(&layout, host_network);
        let after = |flag: &str| -> Vec<String> {
            let pairs = words.windows(2).filter(|pair| pair[0] == flag);
            pairs.map(|pair| pair[1].to_str().unwrap().into()).collect()
        };
        (after("-p").concat(), after("-D"))
    }

    #[test]
    fn inner_layers_come_later_and_so_win() {
        let layers = [
            ("/h", Access::Hidden),
            ("/h/skills", Access::Revealed),
            ("/p", Access::Writable),
            ("/p/.git", Access::Protected),
        ];
        let (profile, paths) = profile_and_paths(&layers, false);
        assert_eq!(paths, ["P0=/h", "P1=/h/skills", "P2=/p", "P3=/p/.git", "P4=/p/link", "P5=/p"]);
        assert_eq!(
            profile.strip_prefix(BASE).unwrap(),
            r#"(deny file-read-data file-write* network-bind network-outbound (subpath (param "P0")))
(allow file-read-data (subpath (param "P1")))
(allow file-read-data file-write* network-bind network-outbound (subpath (param "P2")))
(deny file-write* network-bind network-outbound (subpath (param "P3")))
(deny file-write-unlink (literal (param "P4")))
(deny file-write-unlink (literal (param "P5")))
"#
        );
    }

    #[test]
    fn a_path_never_enters_the_profile() {
        let path = "/a\")) (allow default) ;\n";
        let (profile, paths) = profile_and_paths(&[(path, Access::Writable)], false);
        assert!(!profile.contains("allow default"));
        assert_eq!(paths[0], format!("P0={path}"));
    }

    #[test]
    fn only_the_host_network_allows_addresses() {
        for host_network in [false, true] {
            let (profile, _) = profile_and_paths(&[], host_network);
            assert_eq!(profile.contains("remote ip"), host_network);
            assert_eq!(profile.matches('(').count(), profile.matches(')').count());
        }
    }
}
