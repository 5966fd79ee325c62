//! A tour of octo that needs no key: the real UI, engine, tools and sandbox on a scratch project,
//! with a scripted model. Run it with `cargo run --release --example tour`.

mod pace;
mod project;
mod scenario;
mod stage;
mod terminal;

fn main() -> anyhow::Result<()> {
    octo_sandbox::run_helper_if_asked();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { terminal::run(&stage::Stage::new()?).await })
}
