//! The web UI and the HTTP API.
//!
//! Every view is a fold of the store (`reading`), so a session looks the same whoever drives it,
//! and looking takes no lock. `drivers` holds the sessions that run here and adds what is not
//! stored: the replies under way. `api` changes things, `ui` shows them, and `render` is the HTML
//! that several views share.

mod access;
mod api;
mod app;
mod assets;
mod drivers;
mod error;
mod host;
mod present;
mod reading;
mod readings;
mod render;
mod runs;
mod server;
mod timeline;
mod ui;

pub use host::{Greeting, Host};
pub use server::Server;
