//! A child's question, as an elicitation. The host shows it to its user, never to its model.

use octo_protocol::text::harmless;
use octo_protocol::{Answer, OpenQuestion, Question, Subject};
use rmcp::model::{
    ClientCapabilities, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer};

use super::board::{Board, Way};
use crate::wording;

const REMEMBER: &str = "remember";

pub fn offers_forms(host: &ClientCapabilities) -> bool {
    host.elicitation.as_ref().is_some_and(|offer| offer.supports_form())
}

/// Accepting the form allows the wish.
pub fn form(board: &Board, open: &OpenQuestion) -> ElicitRequest {
    let (Subject::Command(detail)
    | Subject::Url(detail)
    | Subject::Other(detail)
    | Subject::Edit { diff: detail, .. }) = &open.question.subject;
    let wish = board.look(|state| wording::wish(&state.roster, open));
    let mut schema = ElicitationSchema::builder();
    if let Some(label) = wording::always(&open.question) {
        schema = schema.optional_bool_with(REMEMBER, |it| it.title(label).with_default(false));
    }
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: format!("{wish}\n\n{}", harmless(detail)),
        requested_schema: schema.build_unchecked(),
    })
}

/// Only an acceptance allows anything.
pub fn answer_in(reply: Option<ElicitResult>, question: &Question) -> Answer {
    match reply {
        Some(ElicitResult { action: ElicitationAction::Accept, content, .. }) => {
            let remember = content.is_some_and(|fields| fields[REMEMBER] == true);
            if remember && question.rule.is_some() { Answer::Always } else { Answer::Once }
        }
        Some(ElicitResult { action: ElicitationAction::Decline, .. }) => {
            Answer::Refuse(String::new())
        }
        _ => wording::unanswered("the question got no answer from the MCP host's user", question),
    }
}

/// Sees to each question that does not have to wait for a call to carry it.
pub async fn put_all(board: &Board, peer: &Peer<RoleServer>) -> ! {
    // Only hosts from before 2026-07-28 introduce themselves.
    if let Some(host) = peer.peer_info() {
        board.set_way(if offers_forms(&host.capabilities) { Way::Request } else { Way::Closed });
    }
    loop {
        for open in board.claim(|state, _| state.way != Way::Result).await {
            let (board, peer) = (board.clone(), peer.clone());
            tokio::spawn(async move {
                let answer = match board.look(|state| state.way) {
                    Way::Request => answer_in(request(&board, &peer, &open).await, &open.question),
                    _ => wording::unanswered("this MCP host can't ask its user", &open.question),
                };
                board.answer(open.id, answer).await;
            });
        }
    }
}

async fn request(
    board: &Board,
    peer: &Peer<RoleServer>,
    open: &OpenQuestion,
) -> Option<ElicitResult> {
    let request = ServerRequest::ElicitRequest(form(board, open));
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options());
    let mut sent = sent.await.ok()?;
    tokio::select! {
        reply = &mut sent.rx => match reply {
            Ok(Ok(ClientResult::ElicitResult(reply))) => Some(reply),
            _ => None,
        },
        () = board.settled(open.id) => {
            let _ = sent.cancel(Some("the question is no longer open".into())).await;
            None
        }
    }
}
