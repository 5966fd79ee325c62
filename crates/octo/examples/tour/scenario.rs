//! What the scripted model says. The root's next step follows from what has happened so far, so
//! the tour goes on when children are moved to the background, interrupted or killed.

use octo_testkit::{Call, Reply, Request, ScriptedModel, Step, steps};
use serde_json::json;

use crate::project::{FAULTY, MENDED};

pub const LABEL: &str = "This is a tour. The model is scripted: it can't read what you type. The \
    engine, tools and sandbox are real, and work on a scratch project that is removed afterwards.";
pub const PROMPT: &str =
    "A test fails. Find out why with three explore agents, then have it fixed.";

const CODE: &str = "Trace how a cart's total is worked out, and report each step.";
const TESTS: &str = "Run the tests, and report which fail and how.";
const RULES: &str = "Find what the documents say about rounding.";
const FIX: &str =
    "In src/price.sh, make discount multiply before it divides. Run the tests, then commit.";

const THE_END: &str = "That was the tour. Things left to try:";

pub fn model() -> ScriptedModel {
    let model = ScriptedModel::new();
    let grep = |pattern| Call::new("grep", json!({ "pattern": pattern }));
    model.plan(CODE, steps![
        Call::new("glob", json!({ "pattern": "src/**" })),
        Reply::text("Two source files. I'll start from the cart.").call(Call::read("src/cart.sh")),
        grep("discount"),
        Call::read("src/price.sh"),
        format!(
            "`total` in `src/cart.sh` sums the prices and calls `discount` in `src/price.sh`:\n\n\
             ```sh\n{FAULTY}\n```\n\nIt **divides first**, and shell arithmetic is whole numbers, \
             so the odd cents are lost before the discount applies."
        )
    ]);
    model.plan(
        TESTS,
        steps![
            Call::read("test.sh"),
            Reply::text("I am read-only. Let me see if that holds for the shell too.")
                .call(Call::shell("sh test.sh > test.log")),
            Reply::text("I'll run them without a log.").call(Call::shell("sleep 3; sh test.sh")),
            Step::with(|request| format!(
                "The tests gave:\n\n```\n{}\n```",
                request.last_result().trim()
            ))
        ],
    );
    model.plan(
        RULES,
        steps![
            grep("round"),
            Call::read("README.md"),
            "`README.md` says that a discount *rounds down once, at the end*."
        ],
    );
    let edit = json!({ "path": "src/price.sh", "old_string": FAULTY, "new_string": MENDED });
    let commit = Call::shell("git commit -am 'Round a discount once'").with("unsandboxed", true);
    model.plan(
        FIX,
        steps![
            Call::read("src/price.sh"),
            Call::new("edit_file", edit),
            Call::shell("sh test.sh"),
            Reply::text("The sandbox keeps `.git` read-only, so the commit needs your leave.")
                .call(commit),
            Step::with(|request| format!(
                "I edited `discount`. The commit gave:\n\n```\n{}\n```",
                request.last_result().trim()
            ))
        ],
    );
    model.otherwise(Step::with(root));
    model
}

fn root(request: &Request) -> Reply {
    let heard = request.said() + &request.results().join("\n");
    let has_reported = |id: &str| heard.contains(&format!("{id} ("));
    let has_said = |text: &str| request.messages.iter().any(|message| message.text.contains(text));
    let calls: usize = request.messages.iter().map(|message| message.call_ids.len()).sum();
    let spawn = |kind, prompt, label| Call::spawn(kind, prompt).with("description", label);
    match calls {
        _ if !request.offers("sub_agent") || has_said(THE_END) => Reply::text(
            "I am a script, and have run out of lines. With a real model, this would be an answer.",
        ),
        0 => Reply::text("I'll look at the code, the tests and the documents side by side.")
            .call(spawn("explore", CODE, "trace the total"))
            .call(spawn("explore", TESTS, "run the tests"))
            .call(spawn("explore", RULES, "find the rules")),
        3 if ["agent_1", "agent_2", "agent_3"].into_iter().all(has_reported) => {
            Reply::text("`discount` divides before it multiplies. I'll have that fixed.")
                .call(spawn("general", FIX, "fix the rounding"))
        }
        4 if has_reported("agent_4") => Call::shell("sh test.sh && git status --short").into(),
        3 | 4 => Reply::text("The work goes on in the background, and I'll hear when it is done."),
        _ => Reply::text(answer()),
    }
}

fn answer() -> String {
    format!(
        "## The odd cents were lost\n\n`discount` in `src/price.sh` divided before it multiplied. It should read:\n\n\
         ```sh\n{MENDED}  # rounds once\n```\n\n\
         | Cart | Before | After |\n|---|--:|--:|\n| $30.00, 10% off | 2700 | 2700 |\n| $19.99, 10% off | 1710 | **1799** |\n\n\
         {THE_END}\n\n\
         - Watch `agent_2`: the kernel refused its write, since `explore` is read-only\n\
         - Watch `agent_4` for the diff"
    )
}
