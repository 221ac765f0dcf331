// Talks to the console's server.

import { useEffect, useRef, useState } from "preact/hooks";

const POLL_MS = 1000;
const REST = 2; // after an answer, pause this many times as long as it took

// Only the page that a token has opened carries the session's key.
const given = document.querySelector("meta[name=session]").content;
if (given) localStorage.setItem("token", given);
if (location.search) history.replaceState(null, "", location.pathname + location.hash);

export function query(values) {
  const text = `${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null))}`;
  return text && `?${text}`;
}

export const viewOf = (stack, view, values = {}) => `stacks/${stack.id}/${view}${query(values)}`;

// Gives `{data}` or `{error: {message, advice}}`.
export async function load(path) {
  try {
    const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
    const response = await fetch(`api/${path}`, { headers });
    if (response.ok) return { data: await response.json() };
    if (response.status === 401) {
      return fault("The token is no longer valid.", "Open the URL that `hotplate ui` printed last.");
    }
    if (response.headers.get("content-type") === "application/json") {
      return { error: await response.json() };
    }
    return fault(`The console answered ${response.status} ${response.statusText}.`);
  } catch {
    return fault("The console does not answer.", "Is `hotplate ui` still running?");
  }
}

const fault = (message, advice = "") => ({ error: { message, advice } });
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Loads again whenever `stamp` has changed or, with no stamp, all the time. One request is in
// flight at most, and a slow one is followed by a rest, so watching never starves a deployment.
// Data stays in view while a new path of the same `subject` loads.
export function useLive(path, stamp, subject = path) {
  const [state, setState] = useState({});
  const wanted = useRef();
  wanted.current = stamp;
  useEffect(() => {
    let watching = true;
    (async () => {
      for (let have, first = true; watching; first = false) {
        const began = performance.now();
        if (first || (!document.hidden && (have === undefined || have !== wanted.current))) {
          const asked = wanted.current;
          const answer = await load(path);
          have = answer.error ? undefined : asked;
          if (!watching) return;
          setState((before) => ({
            subject,
            data: before.subject === subject ? before.data : undefined,
            ...answer,
          }));
        }
        const least = have === undefined ? POLL_MS : POLL_MS / 10;
        await pause(Math.max(least, REST * (performance.now() - began)));
      }
    })();
    return () => (watching = false);
  }, [path]);
  return state.subject === subject ? state : {};
}
