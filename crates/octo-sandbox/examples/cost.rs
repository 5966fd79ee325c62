//! Prints what the probe and a spawn cost on this host.

use std::time::{Duration, Instant};

use octo_sandbox::{Command, Confinement, Level, Loopback, Network, Sandbox};

const ROUNDS: usize = 200;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    octo_sandbox::run_helper_if_asked();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(measure())
}

async fn measure() -> Result<(), Box<dyn std::error::Error>> {
    println!("level: {}", Sandbox::new().level());
    median("probe", async || {
        Sandbox::new().level();
        Ok(())
    })
    .await?;
    median("bash alone", async || {
        tokio::process::Command::new("bash").env_clear().args(["-c", "true"]).status().await?;
        Ok(())
    })
    .await?;
    let (project, home) = (tempfile::tempdir()?, std::env::home_dir().unwrap_or_default());
    for (name, level, network) in [
        ("unconfined", Level::None, Network::None),
        ("reduced", Level::Reduced, Network::None),
        ("full, shared loopback", Level::Full, Network::Shared(Loopback::new())),
        ("full, own loopback", Level::Full, Network::None),
    ] {
        let sandbox = Sandbox::new().at_most(level);
        let confinement = (level != Level::None).then(|| Confinement {
            writable: vec![project.path().into()],
            protected: [".git", ".octo", ".claude"].map(|name| project.path().join(name)).into(),
            hidden: [".ssh", ".aws", ".cargo"].map(|name| home.join(name)).into(),
            network,
            ..Confinement::default()
        });
        let cwd = project.path().into();
        let command = Command { script: "true".into(), cwd, confinement, ..Command::default() };
        if sandbox.level() == level {
            median(name, async || {
                sandbox.spawn(command.clone()).await?.wait().await?;
                Ok(())
            })
            .await?;
        }
    }
    Ok(())
}

async fn median(
    name: &str,
    work: impl AsyncFn() -> Result<(), Box<dyn std::error::Error>>,
) -> Result<(), Box<dyn std::error::Error>> {
    let mut times: Vec<Duration> = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        work().await?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{name}: {:.1?}", times[ROUNDS / 2]);
    Ok(())
}
