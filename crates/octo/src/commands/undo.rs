//! `octo undo`.

use octo_engine::snapshots_of;

use crate::exit::Exit;
use crate::output::Stdout;
use crate::setup;

pub fn run(redo: bool) -> anyhow::Result<Exit> {
    let snapshots = snapshots_of(&setup::places_here()?);
    let undone = if redo { snapshots.redo() } else { snapshots.undo() }?;
    let (verb, way_back) =
        if redo { ("Brought back", "octo undo") } else { ("Undid", "octo undo --redo") };
    let way_back = format!("To take this back: {way_back}");
    Stdout::with(|out| Ok(out.line(undone.account(verb, &way_back))?))?;
    Ok(Exit::Success)
}
