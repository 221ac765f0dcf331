// State that outlives its view, so that Back finds the view as it was left.

import { useEffect, useState } from "preact/hooks";

const values = new Map();
const watchers = new Set();

// As `useState`, for as long as the page is open. It may be set after its view has gone.
export function useKept(key, initial) {
  const [, redraw] = useState();
  useEffect(() => {
    watchers.add(redraw);
    redraw({}); // it may have been set since the view was drawn
    return () => watchers.delete(redraw);
  }, []);
  if (!values.has(key)) values.set(key, initial);
  const set = (next) => {
    values.set(key, typeof next === "function" ? next(values.get(key)) : next);
    for (const each of [redraw, ...watchers]) each({});
  };
  return [values.get(key), set];
}
