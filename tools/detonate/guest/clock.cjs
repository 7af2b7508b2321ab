// Node loads this into every process of a run that is steered in time.
"use strict";

const timers = require("timers");
const promises = require("timers/promises");

const LONGEST_KEPT = 5000;
let shift = Number(process.env.CLOCK_SHIFT ?? 0) * 1000;

const RealDate = Date;
const realNow = Date.now;
const now = () => realNow() + shift;
Date.now = now;
globalThis.Date = new Proxy(RealDate, {
  construct: (target, given, made) => Reflect.construct(target, given.length > 0 ? given : [now()], made),
  apply: () => new RealDate(now()).toString(),
});

// Long waits keep their order, and leave a request time to finish before its time limit ends it.
const shortened = (delay) => (delay > LONGEST_KEPT ? 500 + 20 * Math.log(delay / LONGEST_KEPT) : delay);
const skip = (delay) => {
  if (delay > LONGEST_KEPT && delay < Infinity) shift += Math.round(delay - shortened(delay));
};

if (process.env.CLOCK_HURRY) {
  for (const name of ["setTimeout", "setInterval"]) {
    const real = timers[name];
    const hurried = (action, delay, ...rest) => {
      if (typeof action !== "function" || !(delay > LONGEST_KEPT)) return real(action, delay, ...rest);
      return real(function (...given) {
        skip(delay);
        return action.apply(this, given);
      }, shortened(delay), ...rest);
    };
    globalThis[name] = timers[name] = Object.defineProperties(hurried, Object.getOwnPropertyDescriptors(real));
  }
  const sleep = promises.setTimeout;
  promises.setTimeout = (delay, ...rest) => sleep(shortened(delay), ...rest).finally(() => skip(delay));
  promises.scheduler.wait = (delay, options) => promises.setTimeout(delay, undefined, options);
  const wait = Atomics.wait;
  Atomics.wait = (array, index, value, delay) => {
    skip(delay);
    return wait(array, index, value, shortened(delay));
  };
  require("module").syncBuiltinESMExports();
}
