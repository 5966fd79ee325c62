// The globals of an octo workflow. Keep a copy beside your scripts for an editor's help.

/** The value of `--args`, or of the tool's `args`. `{}` if there is none. */
declare var args: any;

interface AgentOptions {
  /** The agent type. By default `general`. */
  type?: string;
  /** A short label for progress rows and errors. */
  description?: string;
  model?: string;
  /** Narrows the type's tools. */
  tools?: string[];
  /** Gives the agent a git worktree of its own, to `apply` or `discard` later. */
  isolation?: "worktree";
  /** A JSON Schema. The agent then gives a value that fits it, not a report. */
  schema?: object;
}

/** What a failed `agent`, `apply` or `discard` throws. */
interface AgentError extends Error {
  /** Null if no agent was started. */
  id: string | null;
}

/** A run fails at its end if the script read neither `ok` nor `error` of a failure. */
interface Failure {
  ok: false;
  /** The agent that failed, if there was one. */
  id: string | null;
  error: string;
}

type Outcome<T> = { ok: true; id: string; value: T } | Failure;
type ItemOutcome<Item, T> = ({ ok: true; value: T } | Failure) & { item: Item };

interface Step<T> extends Promise<T> {
  /** How it ended, with the agent's id. Never throws. */
  settled(): Promise<Outcome<T>>;
}

/** Results in the items' order. Throws if any item failed, but only after all have ended. */
interface Group<Item, T> extends Promise<T[]> {
  /** How each item ended. Never throws. */
  settled(): Promise<ItemOutcome<Item, T>[]>;
}

/** Runs an agent, which sees only `prompt`. Throws unless it completed. */
declare function agent<T = any>(
  prompt: string,
  options: AgentOptions & { schema: object },
): Step<T>;
declare function agent(prompt: string, options?: AgentOptions): Step<string>;

/** Merges an agent's worktree into the project. A conflict throws and changes nothing. */
declare function apply(id: string): Step<unknown>;
/** Removes an agent's worktree, and its changes with it. */
declare function discard(id: string): Step<unknown>;

/** Starts `fn` for every item at once. Agents past the run's limit queue. */
declare function parallel<Item, T>(
  items: Iterable<Item>,
  fn: (item: Item, index: number) => T,
): Group<Item, Awaited<T>>;
declare function parallel<T>(tasks: Iterable<T | (() => T)>): Group<unknown, Awaited<T>>;

/** Takes each item through the stages at its own pace. The first stage's `previous` is the item. */
declare function pipeline<Item>(
  items: Iterable<Item>,
  ...stages: ((previous: any, item: Item, index: number) => unknown)[]
): Group<Item, any>;

/** Names what the run is doing from here on. */
declare function phase(title: string): void;
/** Shows a line of progress. Objects are shown as JSON. `console.log` does the same. */
declare function log(...values: unknown[]): void;
