// Where the user is. It lives in the URL's fragment: #/STACK_ID/VIEW?at=ADDRESS&operation=N

import { useLayoutEffect, useState } from "preact/hooks";
import { query } from "./data.js";

export const linkTo = (stack, view = "resources", values = {}) =>
  `#/${stack.id}/${view}${query(values)}`;

export const go = (link) => (location.hash = link);

// Changes a view's settings, with no new entry in the browser's history.
export function amend(link) {
  history.replaceState(null, "", link);
  dispatchEvent(new Event("hashchange"));
}

function current() {
  const [path, search] = location.hash.slice(2).split("?");
  const [id, view = "resources"] = path.split("/");
  return { ...Object.fromEntries(new URLSearchParams(search)), id: encodeURIComponent(id), view };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useLayoutEffect(() => {
    const follow = () => setRoute(current());
    // A link to the present place changes no hash, yet asks to be shown that place again.
    const revisit = ({ target }) => target.closest("a")?.href === location.href && follow();
    addEventListener("hashchange", follow);
    addEventListener("click", revisit);
    return () => {
      removeEventListener("hashchange", follow);
      removeEventListener("click", revisit);
    };
  }, []);
  return route;
}
