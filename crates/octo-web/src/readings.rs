//! The readings in use and the latest few besides. Tabs, dialogs, earlier pages and API calls share
//! them, so a long log is folded once, and from then on only what is new.

use std::sync::Arc;

use octo_protocol::AgentId;
use octo_store::SessionInfo;
use parking_lot::Mutex;

use crate::reading::Reading;

const MOST_UNUSED: usize = 4;

pub type Shared = Arc<tokio::sync::Mutex<Reading>>;

/// The one asked for last comes first.
#[derive(Default)]
pub struct Readings(Mutex<Vec<((String, AgentId), Shared)>>);

impl Readings {
    pub fn of(&self, info: &SessionInfo, agent: AgentId) -> Shared {
        let (mut all, key) = (self.0.lock(), (info.id.clone(), agent));
        let reading = match all.iter().position(|(known, _)| *known == key) {
            Some(place) => all.remove(place).1,
            None => Arc::new(Reading::new(info.clone(), agent).into()),
        };
        all.insert(0, (key, reading.clone()));
        let mut unused = 0;
        all.retain(|(_, reading)| {
            let in_use = Arc::strong_count(reading) > 1;
            unused += usize::from(!in_use);
            in_use || unused <= MOST_UNUSED
        });
        reading
    }

    pub fn forget(&self, id: &str) {
        self.0.lock().retain(|((known, _), _)| known != id);
    }
}
