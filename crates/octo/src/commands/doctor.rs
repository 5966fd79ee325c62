//! `octo doctor`. It sends no model request, and installs and downloads nothing.

use std::fmt::Display;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use octo_catalog::{Catalog, Places};
use octo_local::Absent;
use octo_model::Providers;
use octo_protocol::text::count;
use octo_store::Store;
use serde::Serialize;

use crate::exit::Exit;
use crate::output::Stdout;
use crate::runtime::on_runtime;
use crate::setup::{self, Choices, Setup, Stored};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    topic: &'static str,
    verdict: Verdict,
    detail: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, topic: &'static str, verdict: Verdict, detail: impl Display) {
        self.0.push(Finding { topic, verdict, detail: detail.to_string() });
    }

    fn check(&mut self, topic: &'static str, outcome: anyhow::Result<String>) {
        match outcome {
            Ok(detail) => self.add(topic, Verdict::Ok, detail),
            Err(error) => self.add(topic, Verdict::Problem, format_args!("{error:#}")),
        }
    }
}

pub fn run(flags: Choices) -> anyhow::Result<Exit> {
    on_runtime(examine(flags))
}

async fn examine(flags: Choices) -> anyhow::Result<Exit> {
    let (places, json) = (setup::places_here()?, flags.wants_json());
    let mut findings = Findings::default();
    findings.add("octo", Verdict::Ok, env!("CARGO_PKG_VERSION"));
    let mut providers = None;
    match Setup::load(places.clone(), flags) {
        Ok(mut setup) => {
            findings.check("provider", provider(&mut setup).await);
            sandbox(&setup, &mut findings);
            providers = Some(setup.known_providers());
        }
        Err(error) => findings.check("config", Err(error)),
    }
    agent_files(&places, providers.as_ref(), &mut findings);
    home(&places, &mut findings);
    if !Command::new("git").arg("--version").output().is_ok_and(|git| git.status.success()) {
        findings.add("git", Verdict::Warning, "undo and worktrees need it. Install git");
    }

    Stdout::with(|out| {
        if json {
            return Ok(out.json(&findings.0)?);
        }
        for Finding { topic, verdict, detail } in &findings.0 {
            let verdict = match verdict {
                Verdict::Ok => "ok",
                Verdict::Warning => "warning",
                Verdict::Problem => "PROBLEM",
            };
            let detail = detail.replace('\n', &format!("\n{:22}", ""));
            out.line(format_args!("{verdict:<9}{topic:<13}{detail}"))?;
        }
        Ok(())
    })?;
    let sound = findings.0.iter().all(|finding| finding.verdict != Verdict::Problem);
    Ok(if sound { Exit::Success } else { Exit::Failure })
}

async fn provider(setup: &mut Setup) -> anyhow::Result<String> {
    let session = Choices::default();
    if !setup.has_provider(&session) {
        setup.fall_back_to_local().await?;
    }
    if let Some(ready) = setup.ready_local(&session, &Absent).await? {
        return Ok(format!("local: {ready}"));
    }
    let (providers, id) = setup.root_model(&session)?;
    let address = providers.get(&id.provider)?.address();
    let key = providers.key_source(&id.provider);
    let key = key.map_or("no key".into(), |source| format!("the key in {source}"));
    Ok(format!("{}: {} at {address}, with {key}. No request was sent", id.provider, id.model))
}

fn sandbox(setup: &Setup, findings: &mut Findings) {
    match setup.tools().map(|tools| tools.sandbox.level()) {
        Ok(level) => match level.shortfall() {
            Some(shortfall) => findings.add("sandbox", Verdict::Warning, shortfall),
            None => findings.add("sandbox", Verdict::Ok, level),
        },
        Err(error) => findings.check("config", Err(error)),
    }
    if let Some(remark) = setup.mode_remark() {
        findings.add("project", Verdict::Warning, remark);
    }
}

fn agent_files(places: &Places, providers: Option<&Providers>, findings: &mut Findings) {
    let listing = Catalog::new(places.clone()).list();
    findings.add("agent types", Verdict::Ok, count(listing.types.len(), "usable type"));
    let (unusable, doubtful): (Vec<_>, Vec<_>) =
        listing.problems.iter().partition(|it| it.unusable);
    for problem in unusable {
        findings.add("agent types", Verdict::Problem, problem);
    }
    for kind in &listing.types {
        if let Some((name, providers)) = kind.provider.as_ref().zip(providers)
            && let Err(error) = providers.get(name)
        {
            findings.add("agent types", Verdict::Problem, format_args!("{}: {error}", kind.name));
        }
    }
    let in_types: usize = listing.types.iter().map(|kind| kind.warnings.len()).sum();
    if let warnings @ 1.. = doubtful.len() + in_types {
        let detail = format!("{}; see `octo agents check`", count(warnings, "warning"));
        findings.add("agent types", Verdict::Warning, detail);
    }
}

fn home(places: &Places, findings: &mut Findings) {
    let octo_home = &places.octo_home;
    let opened = Store::open(octo_home).map(|_| format!("stored in {}", octo_home.display()));
    findings.check("sessions", opened.map_err(Into::into));
    let keys = Stored::path(octo_home);
    if fs::metadata(&keys).is_ok_and(|file| file.permissions().mode() & 0o077 != 0) {
        let detail = format!("others can read them. Run `chmod 600 {}`", keys.display());
        findings.add("keys", Verdict::Problem, detail);
    }
    if octo_home.join("config.yml").exists() {
        let detail = "config.yml belongs to octo-agent, another program. octo reads config.toml";
        findings.add("config", Verdict::Warning, detail);
    }
}
