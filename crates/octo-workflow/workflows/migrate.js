// Makes one change over many files: each in a worktree of its own, tested there, and applied only
// if the tests pass. Args: {change, files?, test?}
//
// change: what to do to each file.
// files: a list of paths, or a glob or description of them; by default an agent finds them.
// test: the command that must pass; by default an agent finds it.

/** @typedef {{ files: string[], setup: string, test: string, passes: boolean, notes: string }} Plan */
/** @typedef {{ outcome: string, exitCode: number | null, notes: string }} Work */
/**
 * @typedef {object} End
 * @property {"applied" | "unchanged" | "failed" | "unapplied"} status
 * @property {string} file
 * @property {string | null} id
 * @property {string} notes
 */

const { change, files, test, ...unknown } = args;
if (Object.keys(unknown).length > 0 || typeof change !== "string" || change.trim() === "") {
  throw new Error('migrate takes {"change": "...", "files"?: ["a.js"], "test"?: "npm test"}');
}
const listed = Array.isArray(files);
if (listed && (files.length === 0 || files.some((file) => typeof file !== "string"))) {
  throw new Error("migrate needs `files` to hold one path or more, or to be left out");
}

/** @type {(description: string) => object} */
const text = (description) => ({ type: "string", description });
/** @type {(properties: Record<string, object>) => object} */
const record = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const exitCode = { type: ["integer", "null"], description: "Of the last run. Null if none ran" };

const WORKTREE = `You work in a git worktree: a copy of the project without its ignored files, so
node_modules, virtual environments and build output are missing, and there may be no network. The
main checkout has them, and you may read it but not write to it. Paths and commands start at your
working directory, which may be a subfolder of the project.`;

/** Drops a worktree. One with no changes is gone already. @param {string | null} id */
async function drop(id) {
  if (id) await discard(id).catch((error) => log(error));
}

// One agent proves that tests can run in a worktree before one is paid for each file.
phase("Plan");
/** @type {Outcome<Plan>} */
const planned = await agent(
  `Prepare a migration that other agents will carry out, one file each. Do not make the change.

The change: ${change}

${WORKTREE}

1. ${
    listed
      ? `The files are chosen already, so give an empty list. Some are: ${files.slice(0, 20).join(", ")}`
      : `List every file that needs the change${files ? `, among: ${files}` : ""}. Search in several ways, and leave out
   generated and vendored files.`
  }
2. ${test ? `The test command is: ${test}` : "Find the quickest command that would catch this change going wrong: tests, else a build or type check."}
3. Make it run here. Link to the main checkout's dependencies or point the tools at them (its path is
   under Environment), and make sure that it tests this worktree's code, not that one's.
4. Run it on the code as it is, and say whether it passes.`,
  {
    description: "Plan",
    isolation: "worktree",
    schema: record({
      files: { type: "array", items: text("A path from your working directory") },
      setup: text("The exact commands that make a fresh worktree ready to test. Empty if none"),
      test: text("The test command"),
      passes: { type: "boolean", description: "True only if you ran it and it exited with 0" },
      notes: text("What those who make the change should know, or why the tests do not pass"),
    }),
  },
).settled();
await drop(planned.id);
if (!planned.ok) throw new Error(`nothing was changed, as planning failed: ${planned.error}`);
const plan = planned.value;
const command = test || plan.test;
if (!plan.passes) {
  throw new Error(
    `nothing was changed, as \`${command}\` does not pass in a worktree even before the change. ` +
      'Mend that, or give a "test" that passes, and start a new run: resuming keeps this verdict. ' +
      plan.notes,
  );
}
/** @type {string[]} */
const paths = listed ? files : plan.files;
const targets = [...new Set(paths.map((path) => path.replace(/^\.\//, "")))];
log(`Files: ${targets.length}. Test: ${command}`);

/** @type {(file: string) => Promise<End>} */
async function migrate(file) {
  /** @type {Outcome<Work>} */
  const work = await agent(
    `Make one change to one file. Other agents are making it to other files at the same time.

The change: ${change}
From the planner: ${plan.notes}

${WORKTREE}
${plan.setup ? `To get ready to test:\n${plan.setup}\n` : ""}
Edit another file only where yours can't work otherwise, and then as little as you can. Reformat
nothing. After your last edit run \`${command}\`, which passed before the change. Mend what you broke,
but never weaken or skip a test; if it still fails, say so. Last, check \`git status\` and remove the
links and files that you made for testing, ignored ones that you wrote too: all that is left is merged
into the user's project.

Your file: ${file}`,
    {
      description: file,
      isolation: "worktree",
      schema: record({
        outcome: {
          enum: ["changed", "not_needed", "gave_up"],
          description: "not_needed only if the file exists and is right as it is",
        },
        exitCode,
        notes: text("In a sentence or two: what you changed, or what stood in the way"),
      }),
    },
  ).settled();
  const { id } = work;
  if (!work.ok) return { status: "failed", file, id, notes: work.error };
  const { outcome, exitCode: code, notes } = work.value;
  if (outcome === "not_needed") {
    await drop(id);
    return { status: "unchanged", file, id, notes };
  }
  if (outcome === "gave_up") return { status: "failed", file, id, notes };
  if (code !== 0) {
    const tests = code === null ? "were not run" : `exited with ${code}`;
    return { status: "failed", file, id, notes: `The tests ${tests}. ${notes}` };
  }
  const applied = await apply(work.id).settled();
  return applied.ok
    ? { status: "applied", file, id, notes }
    : { status: "unapplied", file, id, notes: applied.error };
}

phase("Migrate");
const ends = await parallel(targets, migrate);

// A fresh worktree holds what the others applied, so one at a time these can't conflict again. With
// nothing applied, the cause was not a conflict with them.
const unapplied = ends.filter((end) => end.status === "unapplied");
if (unapplied.length > 0 && ends.some((end) => end.status === "applied")) {
  phase("Redo conflicts");
  for (const first of unapplied) {
    const second = await migrate(first.file);
    // The first attempt passed its tests, so it is kept unless the second one settles the matter.
    const settles = second.status === "applied" || second.status === "unchanged";
    await drop(settles ? first.id : second.id);
    if (settles) Object.assign(first, second);
  }
}

/** @type {(status: End["status"]) => string[]} */
const filesThatAre = (status) => ends.filter((end) => end.status === status).map((end) => end.file);
const applied = filesThatAre("applied");
const unchanged = filesThatAre("unchanged");
const failed = ends.filter((end) => end.status === "failed" || end.status === "unapplied");

// Changes that pass one by one can still fail together.
let together = null;
if (applied.length > 0) {
  phase("Test together");
  /** @type {Outcome<{ exitCode: number | null, notes: string }>} */
  const run = await agent(
    `Run \`${command}\` in the project and report how it ended. Mend nothing and change no file.
This change was just made to ${applied.length} files, each tested alone: ${change}`,
    {
      description: "Test together",
      tools: ["terminal", "read_file", "grep", "glob"],
      schema: record({ exitCode, notes: text("What failed, and the file that likely causes it") }),
    },
  ).settled();
  together = run.ok
    ? { passed: run.value.exitCode === 0, notes: run.value.notes }
    : { passed: false, notes: run.error };
}

const summary = [
  `Applied: ${applied.length}. Needed no change: ${unchanged.length}.`,
  failed.length > 0 &&
    `NOT MIGRATED: ${failed.length}; any edits remain in their agents' worktrees.`,
  together?.passed === false && "The applied changes DID NOT PASS the tests together.",
];
return {
  summary: summary.filter(Boolean).join(" "),
  complete: failed.length === 0 && together?.passed !== false,
  test: command,
  together,
  failed,
  applied,
  unchanged,
};
