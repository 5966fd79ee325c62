//! What a command sees, and what comes back from it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use octo_sandbox::{Error, Exit, MAX_SCRIPT_BYTES, Sandbox};

use crate::scene::{Scene, every, finish, full, python};

#[tokio::test]
async fn output_is_merged_and_the_exit_is_exact() {
    for scene in every().map(Scene::new) {
        let script = "echo a; echo b >&2; echo c > /dev/stderr; cat <(echo d); exit 137";
        assert_eq!(scene.run(script).await, (Exit::Code(137), "a\nb\nc\nd\n".into()));
        assert_eq!(scene.run("kill -TERM $$").await.0, Exit::Signal(15));
        assert_eq!(scene.run("-x").await.0, Exit::Code(127));
        assert_eq!(scene.ok("yes | head -c 300000").await.len(), 300_000);
    }
}

#[tokio::test]
async fn nothing_is_inherited() {
    // Opened without close-on-exec, as a descriptor from the user's shell would be.
    let inherited = rustix::io::dup(tempfile::tempfile().unwrap()).unwrap();
    for scene in every().map(Scene::new) {
        assert_eq!(scene.ok("cat; ls /proc/self/fd").await, "0\n1\n2\n3\n");
        let names = scene.ok("env | cut -d= -f1 | grep -vxE '_|PWD|SHLVL' | sort").await;
        assert_eq!(names, "HOME\nPATH\nTMPDIR\n");
        scene.refused(&["echo > /dev/tty"]).await;
        scene.ok("[ $(cut -d' ' -f6 /proc/$$/stat) = $$ ]").await;
    }
    drop(inherited);
}

#[tokio::test]
async fn a_script_may_be_longer_than_an_argument() {
    for scene in every().map(Scene::new) {
        let text = "é'\"$x`\\\n".repeat(50_000);
        let script = format!("cat <<'END'\n{text}END\necho $#");
        assert!(scene.ok(&script).await == text + "0\n");
    }
}

#[tokio::test]
async fn bad_input_is_an_error_that_says_why() {
    for scene in every().map(Scene::new) {
        let error = async |command| scene.sandbox.spawn(command).await.unwrap_err().to_string();
        let long = scene.command(&"#".repeat(MAX_SCRIPT_BYTES + 1));
        assert!(error(long).await.contains("write it to a file"));
        assert!(error(scene.command("echo \0")).await.contains("NUL"));
        let mut lost = scene.command("true");
        lost.cwd = scene.path("gone");
        assert!(error(lost).await.contains("can't enter the working folder"));
        assert_eq!(scene.list("project"), ["file"]);
    }
}

#[tokio::test]
async fn a_program_that_is_no_helper_is_an_error() {
    for program in ["/bin/true", "/no/such/program"] {
        let scene = Scene::new(Sandbox::with_helper(program.into()));
        let result = scene.sandbox.spawn(scene.command("true")).await;
        assert!(matches!(result, Err(Error::Helper(_))), "{result:?}");
    }
}

#[tokio::test]
async fn paths_need_not_be_text() {
    for mut scene in every().map(Scene::new) {
        let odd = scene.path("home").join(OsStr::from_bytes(b"a \xff\n,'b"));
        std::fs::create_dir(&odd).unwrap();
        scene.bounds.writable.push(odd.clone());
        let mut command = scene.command("echo > made");
        command.cwd = odd.clone();
        finish(scene.sandbox.spawn(command).await.unwrap()).await;
        assert!(odd.join("made").exists());
    }
}

#[tokio::test]
async fn terminals_and_shared_memory_work() {
    let code = "import multiprocessing, os
primary, replica = os.openpty()
os.write(replica, b'pty')
with multiprocessing.get_context('fork').Pool(2) as pool:
    print(os.read(primary, 3), pool.map(abs, [-1, -2]))";
    for scene in every().map(Scene::new) {
        assert_eq!(scene.ok(&python(code)).await, "b'pty' [1, 2]\n");
    }
}

#[tokio::test]
async fn dev_is_private() {
    for scene in full().map(Scene::new) {
        scene.ok("echo > /dev/shm/note; head -c1 /dev/urandom > /dev/null").await;
        assert_eq!(scene.ok("ls /dev/shm; find /dev -type b").await, "");
    }
}
