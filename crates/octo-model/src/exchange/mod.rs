//! Getting one reply out of a provider, through as many attempts as that takes.

mod attempt;
mod complaint;
mod gate;
mod verdict;
mod warmup;

use std::time::Duration;

pub use gate::Gate;
pub use warmup::Warmups;

use self::attempt::Fault;
use self::complaint::Complaint;
use self::verdict::{Verdict, judge, rate_limited};
use self::warmup::Lead;
use crate::conversation::Concessions;
use crate::wire::{self, Draft, Part};
use crate::{Conversation, ModelError, Progress, Protocol, Reply, Serving, Stop, ToolUse, Usage};

/// A request that is refused this often while others are served is refused for its own sake.
const MAX_RATE_LIMITS: u32 = 50;
/// After this many 429s a request goes to the back of the queue, so that it can't block the others.
const RATE_LIMITS_AT_FRONT: u32 = 3;
const MAX_CONCESSIONS: u32 = 6;

type Listener<'a> = &'a mut (dyn FnMut(Progress<'_>) + Send);

fn backoff(retries: u32) -> Duration {
    let seconds = (0.5 * f64::from(1 << retries.min(6))).min(30.0);
    Duration::from_secs_f64(seconds * (1.0 - fastrand::f64() / 4.0))
}

pub async fn run(
    conversation: &Conversation,
    tools: ToolUse,
    progress: Listener<'_>,
) -> Result<Reply, ModelError> {
    let provider = &*conversation.provider;
    let mut concessions = *conversation.concessions.lock();
    let mut lead = match conversation.prefix_worth_sharing() {
        Some(head) => provider.warmups.enter(head).await,
        None => None,
    };
    let mut ticket = provider.gate.ticket();
    let (mut faults, mut rate_limits, mut conceded) = (Vec::new(), 0, 0);
    loop {
        let serving = match &provider.local {
            Some(local) => {
                Some(local.serve(&conversation.model.model, conversation.text_tokens()).await?)
            }
            None => None,
        };
        let pass = provider
            .gate
            .enter(ticket, &conversation.model.model)
            .await
            .map_err(|cause| rate_limited(&cause))?;
        let fault = match try_once(conversation, serving, lead.take(), tools, concessions, progress)
            .await
        {
            Ok(reply) => {
                pass.served();
                // Only now is it known that the concessions were what it took.
                *conversation.concessions.lock() = concessions;
                // Images don't count here: a local model may spend few tokens on them, or none.
                let whole = provider
                    .check_prompt_was_whole(&reply.by.model, conversation.text_tokens())
                    .await;
                return whole
                    .inspect_err(|_| progress(Progress::Wasted(reply.usage)))
                    .map(|()| reply);
            }
            Err(fault) => fault,
        };
        if let (Fault::Unreachable(_), Some(local)) = (&fault, &provider.local) {
            local.host.doubt();
        }
        if let Fault::Complaint(complaint) = &fault
            && conceded < MAX_CONCESSIONS
            && let Some((next, refused)) = concede(conversation, concessions, complaint)
        {
            (concessions, conceded) = (next, conceded + 1);
            progress(Progress::Retrying {
                cause: &format!("{} refused {refused}", provider.name()),
                wait: Duration::ZERO,
            });
            continue;
        }
        match judge(&fault, provider) {
            Verdict::Fail(error) => return Err(error),
            Verdict::RateLimited { cause, wait } => {
                rate_limits += 1;
                let pause = pass.refused(wait, &cause).filter(|_| rate_limits < MAX_RATE_LIMITS);
                let pause = pause.ok_or_else(|| rate_limited(&cause))?;
                if pause.alone || rate_limits >= RATE_LIMITS_AT_FRONT {
                    ticket = provider.gate.ticket();
                }
                progress(Progress::Retrying { cause: &cause, wait: pause.wait });
            }
            Verdict::Retry { cause, advice, limit, wait } => {
                drop(pass);
                let (kind, retries) = (std::mem::discriminant(&fault), faults.len() as u32);
                if retries >= provider.max_retries
                    || faults.iter().filter(|it| **it == kind).count() >= limit as usize
                {
                    let tried = if retries > 0 {
                        format!(" (tried {} times)", retries + 1)
                    } else {
                        String::new()
                    };
                    return Err(ModelError::Other(format!("{cause}{tried}. {advice}")));
                }
                faults.push(kind);
                let wait = wait.unwrap_or_else(|| {
                    backoff(if limit == u32::MAX { retries } else { retries.min(limit) })
                });
                progress(Progress::Retrying { cause: &cause, wait });
                tokio::time::sleep(wait).await;
            }
        }
    }
}

async fn try_once(
    conversation: &Conversation,
    serving: Option<Serving>,
    lead: Option<Lead<'_>>,
    tools: ToolUse,
    concessions: Concessions,
    progress: Listener<'_>,
) -> Result<Reply, Fault> {
    let (provider, by) = (&*conversation.provider, conversation.model.clone());
    let mut request = provider.request(conversation.body(tools, concessions));
    let _slot = match &serving {
        Some(serving) => {
            serving.redirect(&mut request, &by.model);
            serving.slots.acquire().await.ok()
        }
        None => None,
    };
    let mut decoder = wire::decoder(provider.protocol, concessions.max_output);
    let mut draft = Draft::new(progress);
    let stop = attempt::run(provider, request, lead, &mut *decoder, &mut draft).await;

    let facts = provider.facts(&by.model);
    let priced = |usage| Usage { cost_usd: facts.cost(&usage), ..usage };
    let (mut usage, written) = (draft.usage, wire::tokens_in(draft.content_bytes()));
    let settled = stop.and_then(|stop| {
        draft.settle(stop, tools).map_err(|cause| Fault::Broken(cause.to_owned()))
    });
    let (blocks, mut stop) = settled.inspect_err(|_| {
        if usage.total() > 0 {
            progress(Progress::Wasted(priced(usage)));
        }
    })?;
    if let Stop::Refused(reason) = &mut stop {
        *reason = provider.quote(reason);
    }
    // Budgets and compaction must work with a server that counts nothing.
    if usage.sent() == 0 {
        usage.input_tokens = conversation.estimated_tokens();
    }
    if usage.output_tokens == 0 {
        usage.output_tokens = written;
    }
    Ok(Reply { by, blocks, stop, usage: priced(usage) })
}

/// A request that avoids what the server complains of, and a name for that.
fn concede(
    conversation: &Conversation,
    now: Concessions,
    complaint: &Complaint,
) -> Option<(Concessions, &'static str)> {
    let required = conversation.provider.protocol == Protocol::Messages;
    if let Some(max_output) = now.max_output.and_then(|sent| complaint.lower_limit(sent, required))
    {
        return Some((Concessions { max_output, ..now }, "the output limit"));
    }
    let parts = [(Part::Image, "an image"), (Part::Reasoning, "earlier reasoning")];
    let mut blamed = parts.into_iter().filter(|(part, _)| complaint.blames(*part));
    blamed.find_map(|(part, name)| Some((conversation.without(part, now)?, name)))
}
