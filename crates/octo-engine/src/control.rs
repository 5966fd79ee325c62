//! What the user, and the root through its tools, can do to a session's agents.

use octo_protocol::{
    AgentId, Answer, Command, JobId, JobKind, ModelId, Record, Seq, Source, Status, text,
};

use crate::hub::Change;
use crate::ledger::Phase;
use crate::{EngineError, prompt};

const ROOT: AgentId = AgentId::ROOT;
/// Far more than any model can read.
const MESSAGE_BYTES: usize = 8 * 1024 * 1024;

fn rejected<T>(why: impl Into<String>) -> Result<T, EngineError> {
    Err(EngineError::Rejected(why.into()))
}

pub fn check_message(text: &str) -> Result<(), EngineError> {
    match text.trim().len() {
        0 => rejected("the message is empty"),
        1..=MESSAGE_BYTES => Ok(()),
        _ => rejected("the message is over 8 MB. Put the text in a file, and name the file"),
    }
}

impl Change<'_> {
    /// Gives the agents that were told to stop.
    pub fn obey(&mut self, command: Command) -> Result<Vec<AgentId>, EngineError> {
        if self.state.closing {
            return rejected("the session is closed");
        }
        let starts_work = matches!(command, Command::Send { .. } | Command::Resume);
        if starts_work
            && (self.state.running.is_empty() || self.hub.run_budget_is_spent(self.state))
        {
            self.state.run_began_at = self.state.ledger.roster.usage.total();
        }
        match command {
            Command::Interrupt => return Ok(self.interrupt()),
            Command::Kill { agent } => return self.kill(agent).map(|()| vec![agent]),
            Command::Send { agent: ROOT, text } => self.tell_root(Source::User, &text),
            Command::Send { agent, text } => self.tell_child(agent, &text, None)?,
            Command::Resume => self.resume(),
            Command::Promote { agent } => self.promote(agent)?,
            Command::Answer { question, answer } => self.answer(question, &answer)?,
            Command::SetModel { provider, model } => self.set_model(provider, model)?,
            Command::Compact => self.compact()?,
            // These work on files, which the session does without holding the lock.
            Command::Apply { .. } | Command::Discard { .. } => {}
        }
        Ok(Vec::new())
    }

    pub fn mail(&mut self, agent: AgentId, from: Source, text: &str, call_id: Option<&str>) {
        let text = self.hub.workspace.redact(text).into_owned();
        self.append(agent, Record::Mail { from, text, call_id: call_id.map(Into::into) });
    }

    fn tell_root(&mut self, from: Source, text: &str) {
        self.mail(ROOT, from, text, None);
        self.wake_root();
    }

    /// Steers a child at work, or opens another turn of a finished one. The message is the
    /// root's if it comes with a call, else the user's.
    pub fn tell_child(
        &mut self,
        agent: AgentId,
        text: &str,
        call_id: Option<&str>,
    ) -> Result<(), EngineError> {
        if self.is_killed(agent)? {
            return rejected(format!(
                "{agent} was killed, and takes no more messages. Start a new sub-agent"
            ));
        }
        if self.state.ledger.is_workflow(agent) && self.state.running.contains_key(&agent) {
            return rejected(format!(
                "{agent} is a workflow, which can't be steered. Message one of its agents, or kill it"
            ));
        }
        self.mail(
            agent,
            if call_id.is_some() { Source::Parent } else { Source::User },
            text,
            call_id,
        );
        let ledger = &self.state.ledger;
        match ledger.phase(agent) {
            Some(Phase::Suspended { .. }) => drop(self.append(agent, Record::TurnResumed)),
            Some(_) => {}
            None => {
                let background =
                    call_id.is_none() || ledger.roster.get(agent).is_some_and(|row| row.background);
                self.append(
                    agent,
                    Record::TurnOpened { background, call_id: call_id.map(Into::into) },
                );
            }
        }
        Ok(())
    }

    /// Fails for an id that is not a child's.
    pub fn is_killed(&self, agent: AgentId) -> Result<bool, EngineError> {
        let ledger = &self.state.ledger;
        match (ledger.roster.get(agent).filter(|_| !agent.is_root()), ledger.roster.children()) {
            (Some(_), _) => Ok(ledger.is_killed(agent)),
            (None, []) => {
                rejected(format!("there is no sub-agent {agent}: this session has none yet"))
            }
            (None, [.., last]) => rejected(format!(
                "there is no sub-agent {agent}: the ids run from agent_1 to {}",
                last.id
            )),
        }
    }

    pub fn kill(&mut self, agent: AgentId) -> Result<(), EngineError> {
        if !self.is_killed(agent)? {
            self.append(agent, Record::Killed);
            match self.state.running.get(&agent) {
                Some(cancel) => cancel.cancel(),
                None => self.end_turn(agent, Status::Killed, None),
            }
        }
        Ok(())
    }

    fn interrupt(&mut self) -> Vec<AgentId> {
        let children = self.foreground_children().into_iter().map(|(agent, _)| agent);
        let stopping: Vec<_> = children.chain([ROOT]).collect();
        stopping.iter().for_each(|agent| self.stop(*agent));
        stopping
    }

    fn resume(&mut self) {
        self.resume_suspended();
        let ledger = &self.state.ledger;
        if ledger.turns.contains_key(&ROOT) || self.state.outside_since.is_some() {
            return;
        }
        let stopped_short =
            ledger.root_outcome.as_ref().is_some_and(|outcome| outcome.status != Status::Completed);
        let user_waits = ledger.user_waits();
        let job_news = ledger.overdue_job_ended && !ledger.mail(ROOT).is_empty();
        if user_waits || job_news || !ledger.owed.is_empty() {
            self.wake_root();
        } else if stopped_short {
            self.tell_root(Source::Octo, prompt::GO_ON);
        }
    }

    fn promote(&mut self, only: Option<AgentId>) -> Result<(), EngineError> {
        let mut children = self.foreground_children();
        children.retain(|(agent, _)| only.is_none_or(|only| only == *agent));
        if children.is_empty() {
            let who = only.map_or("no sub-agent is".into(), |agent| format!("{agent} is not"));
            return rejected(format!("{who} at work in the foreground"));
        }
        for (agent, phase) in children {
            self.move_to_background(agent);
            if matches!(phase, Phase::Suspended { .. }) {
                self.append(agent, Record::TurnResumed);
            }
        }
        Ok(())
    }

    fn answer(&mut self, id: Seq, answer: &Answer) -> Result<(), EngineError> {
        let open = self.state.ledger.roster.questions.clone();
        let Some(asked) = open.iter().find(|open| open.id == id) else {
            return rejected("that question is no longer open");
        };
        let rule = asked.question.rule.as_ref().filter(|_| *answer == Answer::Always);
        rule.into_iter().for_each(|rule| self.hub.workspace.allow(rule.clone()));
        // A new rule answers every question that offered the same one.
        let covered = open.iter().filter(|other| {
            other.id == id || rule.is_some() && other.question.rule.as_ref() == rule
        });
        for question in covered {
            self.append(
                question.agent,
                Record::Answered { question: question.id, answer: Some(answer.clone()) },
            );
            if let Some(asker) = self.state.questions.remove(&question.id) {
                let _ = asker.send(answer.clone());
            }
        }
        Ok(())
    }

    fn set_model(&mut self, provider: Option<String>, model: String) -> Result<(), EngineError> {
        if self.state.running.contains_key(&ROOT) {
            return rejected("the model can't change during a turn. Wait for it, or interrupt it");
        }
        let current = self.state.model_of(ROOT);
        let provider = self.hub.provider(provider.as_ref().unwrap_or(&current.provider))?;
        let model = self.hub.settings.expand_alias(&provider, &model).unwrap_or(model);
        let id = ModelId { provider: provider.name().into(), model };
        match self.state.ledger.roster.root() {
            None => self.state.first_model = id,
            Some(_) if id == current => {}
            Some(_) => drop(self.append(ROOT, Record::ModelChanged(id))),
        }
        Ok(())
    }

    fn compact(&mut self) -> Result<(), EngineError> {
        if self.state.running.contains_key(&ROOT) {
            return rejected(
                "the history can't be summarised during a turn. Wait for it, or interrupt it",
            );
        } else if self.state.ledger.roster.root().is_none() {
            return rejected("there is no history to summarise yet");
        }
        self.state.compact_only = true;
        self.wake_root();
        Ok(())
    }

    pub fn end_job(&mut self, id: JobId, ending: String, notice: Option<String>) {
        let Some(job) = self.state.ledger.roster.jobs.get(&id) else { return };
        let cut_short = (self.state.closing && job.kind != JobKind::Detached).then(|| {
            format!(
                "Background command {id} (`{}`) was ended when octo exited.",
                text::one_line(&job.command, 200)
            )
        });
        self.append(ROOT, Record::JobEnded { id, ending });
        if let Some(notice) = notice.or(cut_short) {
            self.tell_root(Source::Octo, &notice);
        }
    }

    /// Closes the books on the commands that this process no longer watches.
    pub fn abandon_jobs(&mut self) {
        for (id, job) in self.state.ledger.roster.jobs.clone() {
            let ending =
                if job.kind == JobKind::Detached { "left running" } else { "ended with octo" };
            self.end_job(id, ending.into(), None);
        }
    }
}
