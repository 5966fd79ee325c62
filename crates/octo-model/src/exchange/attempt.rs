//! One request, and the reading of its stream.

use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::complaint::Complaint;
use super::warmup::Lead;
use crate::wire::{Decoder, Draft, Ending, EventSplitter, StreamError};
use crate::{HttpRequest, HttpResponse, Provider, Stop};

const MIB: usize = 1024 * 1024;
/// Some thirty times the longest reply that any model writes.
const MAX_REPLY_BYTES: usize = 16 * MIB;
/// One event may repeat the whole reply.
const MAX_EVENT_BYTES: usize = MAX_REPLY_BYTES;
const MAX_STREAM_BYTES: usize = 256 * MIB;
/// Pings stretch the stall timeout by this factor, since hidden reasoning looks just like them.
const PING_FACTOR: u32 = 3;
/// How long to wait for the usage that follows a finish reason.
const USAGE_GRACE: Duration = Duration::from_secs(5);
/// How long to wait for the end of the body, after which the connection can be used again.
const CLOSE_GRACE: Duration = Duration::from_millis(100);

pub enum Fault {
    /// There was no answer, for this reason.
    Unreachable(String),
    Complaint(Complaint),
    /// The stream was cut, or the reply is of no use.
    Broken(String),
    /// Nothing of the reply came for this long.
    Stalled(Duration),
    /// The answer, which starts like this, is no event stream.
    NotAStream(String),
    /// An event, the reply or the stream passed this many MiB.
    TooLarge(usize),
    WindowFull,
}

impl From<StreamError> for Fault {
    fn from(error: StreamError) -> Self {
        match error {
            StreamError::Reported(json) => Self::Complaint(Complaint::from_body(&json)),
            StreamError::Malformed(error) => {
                Self::Broken(format!("an event could not be read: {error}"))
            }
        }
    }
}

/// Fills `draft`, which also tells what a failed attempt cost.
pub async fn run(
    provider: &Provider,
    request: HttpRequest,
    lead: Option<Lead<'_>>,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
) -> Result<Stop, Fault> {
    let patience = provider.stall_timeout;
    let answer = timeout(patience, provider.transport.post(request)).await;
    let response = answer.map_err(|_| Fault::Stalled(patience))?.map_err(Fault::Unreachable)?;
    if !(200..300).contains(&response.status) {
        return Err(Fault::Complaint(Complaint::from_response(response).await));
    }
    let lost = read(response, patience, lead, decoder, draft).await?;
    match draft.ending.take().ok_or(lost)? {
        Ending::Stop(stop) => Ok(stop),
        Ending::Unknown(_) if !draft.has_calls() => Ok(Stop::Finished),
        Ending::Unknown(reason) | Ending::Unusable(reason) => {
            Err(Fault::Broken(format!("it ended with `{reason}`")))
        }
        Ending::WindowFull => Err(Fault::WindowFull),
    }
}

/// Reads as far as the stream goes. The inner fault is the one to report if the reply has no ending.
async fn read(
    mut response: HttpResponse,
    patience: Duration,
    mut lead: Option<Lead<'_>>,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
) -> Result<Fault, Fault> {
    let mut splitter = EventSplitter::default();
    let (mut progressed, mut received) = (Instant::now(), 0);
    let broke = loop {
        let now = Instant::now();
        let deadline = match draft.ending {
            Some(_) => progressed + USAGE_GRACE,
            None => (now + patience).min(progressed + patience * PING_FACTOR),
        };
        let chunk = match timeout_at(deadline, response.body.next()).await {
            Ok(Some(Ok(chunk))) if now <= deadline => chunk,
            Ok(Some(Err(cause))) => break Some(cause),
            Ok(None) => break None,
            _ => return Ok(Fault::Stalled(progressed.elapsed())),
        };
        let before = (draft.size(), draft.ending.is_some());
        splitter.feed(&chunk, |data| handle(data, decoder, draft))?;
        // Content, or a count of the prompt, shows that the provider has read it.
        if let Some(lead) = lead.take_if(|_| draft.size() > 0 || draft.usage.sent() > 0) {
            lead.written();
        }
        if draft.complete {
            let _ = timeout(CLOSE_GRACE, response.body.next()).await;
            break None;
        }
        draft.announce_calls();
        if (draft.size(), draft.ending.is_some()) != before {
            progressed = Instant::now();
        }
        received += chunk.len();
        bound(splitter.pending(), MAX_EVENT_BYTES)?;
        bound(received, MAX_STREAM_BYTES)?;
    };
    // The last event may lack its blank line. If it does not parse, it was cut.
    if let Err(fault @ Fault::Complaint(_)) =
        splitter.feed(b"\n\n", |data| handle(data, decoder, draft))
    {
        return Err(fault);
    }
    let stray = splitter.stray();
    let json = serde_json::from_str::<serde_json::Value>(&stray).unwrap_or_default();
    let complaint = Complaint::from_body(&stray);
    let promised =
        response.header("content-type").is_some_and(|kind| kind.contains("event-stream"));
    Ok(match broke {
        // An error in place of events. LM Studio's to a wrong path is a mere string.
        _ if json["error"].is_object() || (json.is_object() && splitter.is_event_stream()) => {
            Fault::Complaint(complaint)
        }
        Some(cause) => Fault::Broken(format!("the stream was cut: {cause}")),
        None if splitter.is_event_stream() || stray.is_empty() || (promised && json.is_null()) => {
            Fault::Broken("the stream ended early".to_owned())
        }
        None => Fault::NotAStream(stray),
    })
}

fn handle(data: &str, decoder: &mut dyn Decoder, draft: &mut Draft<'_>) -> Result<(), Fault> {
    if !draft.complete {
        bound(data.len(), MAX_EVENT_BYTES)?;
        decoder.event(data, draft)?;
    }
    bound(draft.size(), MAX_REPLY_BYTES)
}

fn bound(bytes: usize, limit: usize) -> Result<(), Fault> {
    if bytes > limit { Err(Fault::TooLarge(limit / MIB)) } else { Ok(()) }
}
