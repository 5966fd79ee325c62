//! The level reported is the level in force.

use octo_sandbox::{Command, Error, Level, Sandbox};

use crate::scene::{Scene, full, reduced};

#[test]
fn full_is_found_wherever_unshare_can_mount() {
    let mut unshare = std::process::Command::new("unshare");
    let output = unshare.args(["-Urnpf", "--mount-proc", "true"]).output().unwrap();
    assert_eq!(Sandbox::new().level() == Level::Full, output.status.success());
}

#[tokio::test]
async fn without_a_sandbox_a_confined_command_is_refused() {
    let old_landlock = Sandbox::new().at_most(Level::Reduced).landlock_at_most(2);
    for scene in [Sandbox::new().at_most(Level::None), old_landlock].map(Scene::new) {
        assert_eq!(scene.sandbox.level(), Level::None);
        let confinement = Some(scene.bounds.clone());
        let result = scene.sandbox.spawn(Command { confinement, ..scene.command("true") }).await;
        assert!(matches!(result, Err(Error::Unavailable)));
    }
}

/// Runs again inside the sandbox, which refuses namespaces by seccomp just as Docker does.
#[tokio::test]
async fn a_host_that_refuses_namespaces_gets_the_reduced_level() {
    if std::env::var_os("NAMESPACES_ARE_REFUSED").is_some() {
        let scene = Scene::new(Sandbox::new());
        assert_eq!(scene.sandbox.level(), Level::Reduced);
        scene.ok("echo > inside").await;
        return scene.refused(&["echo > ~/outside"]).await;
    }
    for scene in full().take(1).zip(reduced()).map(|(sandbox, _)| Scene::new(sandbox)) {
        let mut command = scene.command("NAMESPACES_ARE_REFUSED=1 \"$TESTS\" refuses_namespaces");
        command.env.push(("TESTS".into(), std::env::current_exe().unwrap().into()));
        let (_, output) = crate::scene::finish(scene.sandbox.spawn(command).await.unwrap()).await;
        assert!(output.contains("ok. 1 passed"), "{output}");
    }
}
