//! What octo's tests stand on: a scripted model that speaks all three wire formats, over loopback
//! HTTP or in process, and a scratch home with a git project.
//!
//! ```text
//! let model = ScriptedModel::new();
//! model.plan("ROOT", steps![Call::spawn("explore", "CHILD"), "the answer"]);
//! model.plan("CHILD", steps![Call::read("notes.txt"), "the report"]);
//! // Run an agent against `model.transport()` or `model.serve().await.url()`.
//! assert!(model.last("ROOT").results()[0].contains("the report"));
//! ```
//!
//! A helper that can't do its job panics, which fails the test that called it.

mod http;
mod model;
mod plan;
mod reply;
mod request;
mod scratch;
mod wait;
mod wire;

pub use http::Server;
pub use model::ScriptedModel;
pub use plan::Step;
pub use reply::{Call, Reply, Stall, Tokens};
pub use request::{Message, Request, Role};
pub use scratch::Scratch;
pub use wait::{Gate, until};
pub use wire::Protocol;
