// Defines the globals of workflow.d.ts, and returns the hooks through which a script is driven.
/**
 * @param {(request: string) => number} emit Makes a step of a request in JSON, and numbers it.
 * @param {string} argsJson
 */
(emit, argsJson) => {
  const { parse, stringify } = JSON;
  const SHOWN_FAILURES = 5;
  const MISSING_AWAIT = "a promise was used in place of its value; `await` it first";

  /** @type {Map<number, (id: string | null, ok: boolean, value: any) => void>} */
  const open = new Map();
  /** The errors of failed outcomes that the script has not looked at. @type {Map<object, any>} */
  const unchecked = new Map();
  /** The items that succeeded, by the error of their group. @type {WeakMap<object, object[]>} */
  const finished = new WeakMap();

  /** Plain JSON would give `{}` for each of these. @type {(key: string, value: any) => any} */
  function plain(_key, value) {
    if (typeof value === "string") return value.toWellFormed();
    if (value instanceof Promise) throw new TypeError(MISSING_AWAIT);
    if (value instanceof Error) return value.message.toWellFormed();
    if (value instanceof Set) return [...value];
    return value instanceof Map ? Object.fromEntries(value) : value;
  }
  /** @type {(value: any) => string} */
  const encode = (value) => stringify(value, plain) ?? "null";
  /** @type {(value: any) => string} */
  const show = (value) =>
    value instanceof Error
      ? value.message
      : typeof value === "object"
        ? encode(value)
        : String(value);

  /** @type {(value: any) => boolean} */
  const isText = (value) => typeof value === "string" && value.trim() !== "";
  /** @type {(value: any) => boolean} */
  const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
  /** @type {(holds: boolean, message: string) => void} */
  function demand(holds, message) {
    if (!holds) throw new TypeError(message);
  }

  /** @type {(error: any, known: object) => object} */
  function failure(error, known) {
    /** @type {<T>(value: T) => T} */
    const look = (value) => (unchecked.delete(outcome), value);
    const outcome = {
      get ok() {
        return look(false);
      },
      ...known,
      id: error?.id ?? null,
      get error() {
        return look(show(error));
      },
    };
    unchecked.set(outcome, error);
    return outcome;
  }

  /** Makes a step that the host answers. @type {(request: object, label: string) => any} */
  function ask(request, label) {
    // Made now, so that it holds the position of the call.
    const error = new Error();
    const step = emit(encode(request));
    /** @type {string | null} */
    let id = null;
    const promise = new Promise((resolve, reject) => {
      open.set(step, (agentId, ok, value) => {
        id = agentId ?? null;
        if (ok) return resolve(value);
        const who = "prompt" in request && id ? `${id} (${label})` : label;
        reject(Object.assign(error, { id, message: `${who}: ${value}` }));
      });
    });
    const settled = () =>
      promise.then(
        (value) => ({ ok: true, id, value }),
        (error) => failure(error, {}),
      );
    return Object.assign(promise, { settled });
  }

  /** @type {Record<string, [(value: any) => boolean, string]>} */
  const OPTIONS = {
    type: [isText, "the name of an agent type"],
    description: [(value) => typeof value === "string", "a string"],
    model: [isText, "a model id"],
    tools: [(value) => Array.isArray(value) && value.every(isText), "an array of tool names"],
    isolation: [(value) => value === "worktree", '"worktree"'],
    schema: [isRecord, "a JSON Schema object"],
  };

  /** @type {(prompt: string, options?: AgentOptions) => any} */
  function agent(prompt, options = {}) {
    demand(!(/** @type {any} */ (prompt) instanceof Promise), MISSING_AWAIT);
    demand(isText(prompt), "agent(prompt, options) needs a prompt: a string that is not empty");
    demand(isRecord(options), 'agent() takes its options as an object, such as {type: "explore"}');
    for (const [name, value] of Object.entries(options)) {
      const known = Object.keys(OPTIONS);
      demand(known.includes(name), `agent() has no option "${name}". It has ${known.join(", ")}`);
      const [fits, expected] = OPTIONS[name];
      demand(value == null || fits(value), `the option ${name} of agent() must be ${expected}`);
    }
    const { type, ...rest } = options;
    const agent_type = type ?? "general";
    return ask({ op: "agent", prompt, agent_type, ...rest }, rest.description || agent_type);
  }

  /** @type {(op: string) => (id: string) => any} */
  const onWorktree = (op) => (id) => {
    demand(isText(id), `${op}(id) needs an agent's id: const {id} = await agent(...).settled()`);
    return ask({ op, agent_id: id }, `${op}(${id})`);
  };

  /** @type {(name: string, items: any, work: (item: any, index: number) => any) => any} */
  function group(name, items, work) {
    demand(!(items instanceof Promise), MISSING_AWAIT);
    const isList = typeof items === "object" && items?.[Symbol.iterator] !== undefined;
    demand(isList, `${name}() needs an array of items first`);
    const ends = [...items].map(async (item, index) => {
      try {
        return { ok: true, item, index, value: await work(item, index) };
      } catch (error) {
        return { ok: false, item, index, error };
      }
    });
    const all = Promise.all(ends);
    const summary = new Error();
    const promise = all.then((ends) => {
      const failed = ends.filter((end) => !end.ok);
      if (failed.length === 0) return ends.map((end) => end.value);
      const lines = failed.slice(0, SHOWN_FAILURES).map(({ index, error }) => {
        return `\n  item ${index}: ${show(error).slice(0, 500)}`;
      });
      if (failed.length > SHOWN_FAILURES)
        lines.push(`\n  and ${failed.length - lines.length} more`);
      summary.message =
        `${failed.length} of ${ends.length} items failed. To go on without them, use ` +
        `${name}(...).settled()${lines.join("")}`;
      const [{ error: first }] = failed;
      if (first instanceof Error) summary.stack = `${first.stack}${summary.stack}`;
      const done = ends.filter((end) => end.ok).map(({ index, value }) => ({ index, value }));
      if (done.length > 0) finished.set(summary, done);
      throw summary;
    });
    const settled = async () => {
      await promise.catch(() => {});
      return (await all).map(({ ok, item, value, error }) =>
        ok ? { ok, item, value } : failure(error, { item }),
      );
    };
    return Object.assign(promise, { settled });
  }

  /** @type {(items: any, fn?: Function) => any} */
  function parallel(items, fn) {
    demand(fn === undefined || typeof fn === "function", "parallel(items, fn) needs a function");
    return group("parallel", items, (item, index) => {
      if (fn) return fn(item, index);
      if (item instanceof Promise) return item;
      demand(typeof item === "function", "parallel(items, fn) needs a function");
      return item();
    });
  }

  /** @type {(items: any, ...stages: Function[]) => any} */
  function pipeline(items, ...stages) {
    const usable = stages.length > 0 && stages.every((stage) => typeof stage === "function");
    demand(usable, "pipeline(items, ...stages) needs one function for each stage");
    return group("pipeline", items, async (item, index) => {
      let value = item;
      for (const stage of stages) value = await stage(value, item, index);
      return value;
    });
  }

  /** @param {string} title */
  function phase(title) {
    demand(isText(title), "phase(title) needs a title: a string that is not empty");
    demand(arguments.length === 1, "phase(title) takes only a title; put the work after the call");
    emit(encode({ op: "phase", title }));
  }

  /** @param {any[]} values */
  function log(...values) {
    emit(encode({ op: "log", text: values.map(show).join(" ") }));
  }

  // Else an agent is paid to work on "[object Promise]".
  Object.defineProperty(Promise.prototype, Symbol.toPrimitive, {
    value: () => demand(false, MISSING_AWAIT),
  });
  Object.assign(globalThis, {
    args: parse(argsJson) ?? {},
    agent,
    apply: onWorktree("apply"),
    discard: onWorktree("discard"),
    parallel,
    pipeline,
    phase,
    log,
    console: { log, info: log, warn: log, error: log, debug: log },
  });

  return {
    /** @type {(step: number, id: string | null, ok: boolean, json: string) => void} */
    deliver(step, id, ok, json) {
      open.get(step)?.(id, ok, parse(json));
      open.delete(step);
    },
    encode,
    unchecked: () => [...unchecked.values()],
    finished: (/** @type {any} */ error) => finished.get(error),
  };
};
