// Replaces what could differ between a run and its replay, and what authors may expect from other
// runtimes, with stand-ins that say why they are missing.
() => {
  const replay = "so that a resumed run takes the same steps";
  const reasons = {
    "Date performance": `has no clock, ${replay}. Pass a date in args`,
    "setTimeout setInterval setImmediate": `has no timers, ${replay}. Await an agent`,
    crypto: `has no randomness, ${replay}. Use an item's index, or pass a seed in args`,
    "WeakRef FinalizationRegistry": `can't watch the garbage collector, ${replay}`,
    "require process fetch XMLHttpRequest Deno Bun":
      "has no modules or I/O. Ask an agent, or pass the value in args",
  };

  /** @type {(name: string, reason: string) => any} */
  const standIn = (name, reason) => {
    const refuse = () => {
      throw new ReferenceError(`${name} is not available: a workflow ${reason}`);
    };
    return new Proxy(function () {}, { get: refuse, apply: refuse, construct: refuse });
  };

  for (const [names, reason] of Object.entries(reasons)) {
    for (const name of names.split(" ")) {
      Object.defineProperty(globalThis, name, { value: standIn(name, reason) });
    }
  }
  Math.random = standIn("Math.random", reasons.crypto);
};
