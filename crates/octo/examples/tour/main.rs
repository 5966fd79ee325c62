//! A tour of octo that needs no key: the real UI, engine, tools and sandbox on a scratch project,
//! with a scripted model. Run it with `cargo run --release --example tour`, and add `-- --web`
//! for the web UI.

mod pace;
mod project;
mod scenario;
#[path = "../../src/signals.rs"]
mod signals;
mod stage;
mod terminal;
mod web;

fn main() -> anyhow::Result<()> {
    octo_sandbox::run_helper_if_asked();
    let in_browser = match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => false,
        [flag] if flag == "--web" => true,
        _ => anyhow::bail!("the tour takes `--web`, or no argument"),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let stage = stage::Stage::new()?;
        let mut signals = signals::Signals::listen()?.and_quit()?;
        let stop = signals.next();
        if in_browser { web::run(&stage, stop).await } else { terminal::run(&stage, stop).await }
    })
}
