//! From a [`Setup`] to a session, stored or new.
//!
//! The terminal UI opens its sessions itself, and takes only the steps before that from here.

use std::path::Path;

use octo_catalog::Places;
use octo_engine::{Session, Settings};
use octo_protocol::{Command, ModelId};
use octo_store::{SessionInfo, Store};

use crate::cli::Run;
use crate::exit::usage;
use crate::output::note;
use crate::setup::{self, Choices, Setup};

/// A stored session or a new one, for a run that nobody attends.
pub async fn open_session(
    setup: &mut Setup,
    store: &Store,
    stored: Option<&SessionInfo>,
) -> anyhow::Result<Session> {
    let session = open_adjusted(setup, store, stored, |_, _| {}).await?;
    setup.mode_remark().into_iter().for_each(note);
    Ok(session)
}

/// The same, with settings that a front end has had its say in.
pub async fn open_adjusted(
    setup: &mut Setup,
    store: &Store,
    stored: Option<&SessionInfo>,
    adjust: impl FnOnce(&mut Settings, &ModelId),
) -> anyhow::Result<Session> {
    make_ready(stored, setup, store).await?;
    let here = setup.places.cwd.clone();
    let (mut settings, model) = settings_of(stored, setup, store)?;
    adjust(&mut settings, &model);
    if settings.places.cwd != here {
        note(format_args!(
            "working in {}, the session's own directory",
            settings.places.cwd.display()
        ));
    }
    let addressed = setup.addressed(&settings.providers, &model)?;
    let session = match &stored {
        Some(stored) => Session::open(settings, store, stored).await?,
        None => Session::create(settings, store, model.clone()).await?,
    };
    setup::remember_address(store, session.id(), addressed.as_deref())?;
    session.warnings().iter().for_each(note);
    if stored.is_some() {
        session
            .send(Command::SetModel { provider: Some(model.provider), model: model.model })
            .await?;
    }
    Ok(session)
}

pub fn stored_session(
    store: &Store,
    request: &Run,
    here: &Places,
) -> anyhow::Result<Option<SessionInfo>> {
    match &request.resume {
        Some(id) => Ok(Some(store.find(id)?)),
        None if request.latest => {
            store.list(Some(&here.cwd), 1)?.pop().map(Some).ok_or_else(|| {
                usage(format!(
                    "no session was started in {}. `octo sessions list --all` shows those of other \
                 directories, and `octo --resume ID` goes on with one",
                    here.cwd.display()
                ))
            })
        }
        None => Ok(None),
    }
}

/// Finds or asks for a provider, and readies a local one, for a stored session or a new one.
pub async fn make_ready(
    stored: Option<&SessionInfo>,
    setup: &mut Setup,
    store: &Store,
) -> anyhow::Result<()> {
    let earlier = stored.map(|stored| setup::recall(store, &stored.id)).transpose()?;
    setup.make_ready(&earlier.unwrap_or_default()).await
}

/// The settings and model of a stored session, to whose directory `setup` moves, or of a new one.
pub fn settings_of(
    stored: Option<&SessionInfo>,
    setup: &mut Setup,
    store: &Store,
) -> anyhow::Result<(Settings, ModelId)> {
    let mut earlier = Choices::default();
    if let Some(stored) = stored {
        setup.places = places_of(stored, setup.places.clone())?;
        earlier = setup::recall(store, &stored.id)?;
    }
    setup.settings(&earlier)
}

/// A session's history is about the files of its own directory, so it runs nowhere else.
fn places_of(session: &SessionInfo, here: Places) -> anyhow::Result<Places> {
    let SessionInfo { id, cwd, .. } = session;
    if here.cwd.to_string_lossy() == *cwd {
        return Ok(here);
    }
    let places = Places::discover(Path::new(cwd), &here.home, Some(&here.octo_home));
    places.map_err(|cause| {
        usage(format!(
            "session {id} works in {cwd}, which can't be used: {cause}. Put that folder back, or \
             read the session with `octo sessions show {id}`"
        ))
    })
}
