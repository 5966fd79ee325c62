//! The updates that the editor has yet to read. The SDK would queue any number of them.

use tokio::sync::watch;

const MOST_UNREAD: usize = 64;

#[derive(Clone, Default)]
pub struct Backlog(watch::Sender<usize>);

impl Backlog {
    pub fn queued(&self) {
        self.0.send_modify(|unread| *unread += 1);
    }

    /// Any line counts, since it shows that the editor is reading.
    pub fn written(&self) {
        self.0.send_modify(|unread| *unread = unread.saturating_sub(1));
    }

    pub async fn room(&self) {
        // `self` holds the sender, so the wait cannot fail.
        let _ = self.0.subscribe().wait_for(|unread| *unread < MOST_UNREAD).await;
    }
}
